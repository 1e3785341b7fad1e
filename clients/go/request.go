package fitcontext

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "fitcontext.local/client/fitcontextv1"
)

// TypedRequest is a request in the [Typed] format, for a framework with messages of its own.
type TypedRequest struct {
	Messages []*pb.Message
	Tools    []*pb.ToolDefinition
}

// body is a message or an envelope. It is the client's own copy, so a change to the caller's value shows.
type body struct {
	json   []byte
	typed  *pb.Message
	digest []byte // Nil until the server has been sent this body.
}

// request is a caller's request, split into its messages and the rest. Once it is fitted, nothing changes it.
type request struct {
	messages []body
	envelope body
	fields   []field              // In their order. The array of messages has a nil value.
	key      string               // The field that holds the messages.
	isList   bool                 // The caller gave messages alone.
	tools    []*pb.ToolDefinition // In place of the envelope, in the typed format.
}

// readRequest splits given. What an earlier request holds at the same place is not parsed again, and keeps its digest.
func readRequest(given any, format Format, earlier ...*request) (*request, error) {
	typed, isTyped := asTyped(given)
	if isTyped != (format == Typed) {
		return nil, malformed("the format Typed and a TypedRequest go together")
	}
	if len(earlier) == 0 {
		earlier = []*request{{}}
	}
	if isTyped {
		return readTyped(typed, earlier[0])
	}
	text, err := asJSON(given)
	if err != nil {
		return nil, &Error{Reason: "MALFORMED", Message: "the request cannot be encoded: " + err.Error(), cause: err}
	}
	reader := jsonReader{rest: text, earlier: earlier, likeliest: earlier[0], key: messagesKey(format)}
	return reader.read()
}

func asTyped(given any) (TypedRequest, bool) {
	if pointer, ok := given.(*TypedRequest); ok && pointer != nil {
		return *pointer, true
	}
	typed, ok := given.(TypedRequest)
	return typed, ok
}

func readTyped(given TypedRequest, last *request) (*request, error) {
	read := &request{messages: make([]body, len(given.Messages)), tools: given.Tools}
	for i, message := range given.Messages {
		if i < len(last.messages) && proto.Equal(message, last.messages[i].typed) {
			read.messages[i] = last.messages[i]
		} else if _, err := proto.Marshal(message); err != nil || message == nil {
			return nil, malformedMessage(i, "is nil, or holds text that is not UTF-8")
		} else {
			read.messages[i].typed = proto.CloneOf(message)
		}
	}
	return read, nil
}

type jsonReader struct {
	scanner
	key       string
	earlier   []*request
	likeliest *request // The earlier request that matched last.
	messages  []body
	problem   *Error
}

func (r *jsonReader) read() (*request, error) {
	r.messages = make([]body, 0, len(r.likeliest.messages)+8)
	read := &request{key: r.key, isList: r.isAt('[')}
	if read.isList {
		r.list('[', ']', r.readMessage)
	} else {
		read.fields = r.object(r.readField)
	}
	if r.skipSpace(); r.problem != nil {
		return nil, r.problem
	} else if r.failed || len(r.rest) > 0 {
		return nil, malformed("the request must be a JSON object, or an array of messages")
	}
	others := slices.DeleteFunc(slices.Clone(read.fields), func(f field) bool { return f.name == r.key })
	if len(read.fields) > len(others)+1 { // The provider might read the one that was not fitted.
		return nil, malformed("the request has the key " + r.key + " more than once")
	}
	read.messages, read.envelope.json = r.messages, joinObject(others, nil)
	if bytes.Equal(read.envelope.json, r.likeliest.envelope.json) {
		read.envelope = r.likeliest.envelope
	}
	return read, nil
}

func (r *jsonReader) readField(name string) []byte {
	switch {
	case name != r.key:
		for _, known := range r.likeliest.fields {
			if known.name == name && known.value != nil && r.takeKnown(known.value) {
				return known.value
			}
		}
		return r.value()
	case r.isAt('['):
		r.list('[', ']', r.readMessage)
		return nil
	case r.isAt('n'):
		return r.value()
	}
	r.readMessage() // One message with no array around it, such as a string for "input".
	return r.messages[len(r.messages)-1].json
}

func (r *jsonReader) readMessage() {
	index := len(r.messages)
	takeFrom := func(other *request) bool {
		if index >= len(other.messages) || !r.takeKnown(other.messages[index].json) {
			return false
		}
		r.messages, r.likeliest = append(r.messages, other.messages[index]), other
		return true
	}
	if takeFrom(r.likeliest) || slices.ContainsFunc(r.earlier, takeFrom) {
		return
	}
	if r.messages = append(r.messages, body{json: r.value()}); r.failed {
		r.problem = malformedMessage(index, "is not JSON")
	}
}
