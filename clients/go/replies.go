package fitcontext

// What any provider's SDK returns is read here, without importing one.

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
)

// rawHolder is a reply or an error of the OpenAI and Anthropic SDKs.
type rawHolder interface{ RawJSON() string }

func replyJSON(reply any) ([]byte, error) {
	if value := reflect.ValueOf(reply); value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, nil
	}
	if holder, ok := reply.(rawHolder); ok && holder.RawJSON() != "" {
		return []byte(holder.RawJSON()), nil
	}
	return asJSON(reply)
}

// errorReport gives the HTTP status of a provider's error, or 0, and its text.
func errorReport(err error) (status int, text string) {
	text = err.Error()
	var holder rawHolder
	if errors.As(err, &holder) { // OpenAI's SDK leaves the provider's words out of Error.
		text += " " + holder.RawJSON()
	}
	var aws interface{ HTTPStatusCode() int }
	if errors.As(err, &aws) {
		return aws.HTTPStatusCode(), text
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if value := reflect.Indirect(reflect.ValueOf(err)); value.Kind() == reflect.Struct {
			if member, ok := value.Type().FieldByName("StatusCode"); ok {
				if code, err := value.FieldByIndexErr(member.Index); err == nil && code.CanInt() {
					return int(code.Int()), text
				}
			}
		}
	}
	return 0, text
}

type usage map[string]json.RawMessage

// usageIn finds the usage in a reply or in one event of a stream.
func usageIn(text []byte) usage {
	var reply struct {
		Usage, UsageMetadata usage
		Message, Response    struct{ Usage usage }
	}
	_ = json.Unmarshal(text, &reply) // A field of another shape is passed over, and the others are still read.
	found := usage{}
	for _, part := range []usage{reply.Usage, reply.UsageMetadata, reply.Message.Usage, reply.Response.Usage} {
		maps.Copy(found, part)
	}
	maps.DeleteFunc(found, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return found
}

func (c *Conversation) glean(found usage) {
	if text, err := json.Marshal(found); err == nil && len(found) > 0 {
		c.report(feedback{usage: wireText(string(text)), isGleaned: true})
	}
}

// usageTap gleans usage from server-sent events as they pass, holding none of them back.
type usageTap struct {
	io.ReadCloser
	conversation *Conversation
	line         []byte
	found        usage // Anthropic spreads it over two events.
}

func (t *usageTap) Read(into []byte) (int, error) {
	count, err := t.ReadCloser.Read(into)
	for piece := range bytes.Lines(into[:count]) {
		if t.line = append(t.line, piece...); piece[len(piece)-1] != '\n' {
			break
		}
		if event, ok := bytes.CutPrefix(t.line, []byte("data:")); ok && bytes.Contains(event, []byte(`"usage"`)) {
			maps.Copy(t.found, usageIn(event))
			t.conversation.glean(t.found)
		}
		t.line = t.line[:0]
	}
	return count, err
}
