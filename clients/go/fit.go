package fitcontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "fitcontext.local/client/fitcontextv1"
)

// Stage says how deep a cut goes.
type Stage = pb.Stage

// The stages, from the lightest.
const (
	StageNone             = pb.Stage_STAGE_NONE
	StageClearToolResults = pb.Stage_STAGE_CLEAR_TOOL_RESULTS
	StageKeepTurns        = pb.Stage_STAGE_KEEP_TURNS
	StageKeepRounds       = pb.Stage_STAGE_KEEP_ROUNDS
	StageTruncate         = pb.Stage_STAGE_TRUNCATE
)

// Fit is a view of a conversation, and how it came about.
type Fit struct {
	Body     []byte        // The JSON to send to the provider. Nil in the typed format.
	Messages []*pb.Message // The view in the typed format. Unchanged messages are the caller's own.

	Stage         Stage
	Tokens        int  // The view's size. Never above the budget.
	TokensBefore  int  // The whole conversation's size.
	PrefixChanged bool // The view does not extend the last one, so the provider reads some of it again.
	CacheHits     int  // How many messages the server did not count again.
	Cursor        string
	CursorStatus  pb.CursorStatus // What became of the cursor that was sent.
	AgentNotice   string          // The text that Policy.AgentNotice added.

	Cleared, Shortened, Dropped []int // Indexes into the caller's history.
}

// Decode reads Body into a native value. In an interface value, a number becomes a json.Number and is not rounded.
// It refuses a value that holds parameters of the OpenAI or Anthropic SDK, which drop or round some of what they read.
func (f *Fit) Decode(into any) error {
	if into != nil && holdsSDKParams(reflect.TypeOf(into), map[reflect.Type]bool{}) {
		return fmt.Errorf("fitcontext: decoding into %T would lose data: "+
			"give the SDK param.Override[T](json.RawMessage(fit.Body)), or use Client.Middleware", into)
	}
	decoder := json.NewDecoder(bytes.NewReader(f.Body))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// sdkParams is any parameter struct or union of the OpenAI and Anthropic SDKs.
type sdkParams interface{ SetExtraFields(map[string]any) }

func holdsSDKParams(target reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[target] {
		return false
	}
	seen[target] = true
	switch target.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsSDKParams(target.Elem(), seen)
	case reflect.Struct:
		for field := range target.Fields() {
			isRead := (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
			if isRead && holdsSDKParams(field.Type, seen) {
				return true
			}
		}
	}
	return reflect.PointerTo(target).Implements(reflect.TypeFor[sdkParams]())
}

// edits holds the bodies that the server wrote for one view, by id.
type edits map[string]*pb.Edit

// after gives the edits that answer uses, old and new.
func (held edits) after(answer *pb.Fit) edits {
	used := make(edits, len(answer.EditIds)+1)
	for _, id := range answer.EditIds {
		used[id] = held[id]
	}
	if id := answer.EnvelopeEdit.GetId(); id != "" {
		used[id] = held[id]
	}
	for _, edit := range answer.NewEdits {
		used[edit.Id] = edit
	}
	return used
}

func newFit(given any, read *request, answer *pb.Fit, used edits) (*Fit, error) {
	if !isSound(answer, len(read.messages), used) {
		return nil, &Error{Reason: "INTERNAL", Message: "the server's view names a message that the client does not have"}
	}
	fit := &Fit{
		Stage: answer.Stage, Tokens: int(answer.Tokens), TokensBefore: int(answer.TokensBefore),
		PrefixChanged: answer.PrefixChanged, CacheHits: int(answer.CacheHitCount),
		Cursor: answer.Cursor, CursorStatus: answer.CursorStatus, AgentNotice: answer.AgentNotice,
		Cleared: ints(answer.ClearedIndexes), Shortened: ints(answer.ShortenedIndexes),
	}
	for _, run := range answer.DroppedRanges {
		for index := run.Start; index < run.End; index++ {
			fit.Dropped = append(fit.Dropped, int(index))
		}
	}

	if typed, ok := asTyped(given); ok {
		// Edits are copied, as the caller may change one that a later view uses again.
		fit.Messages = viewOf(answer, func(i int32) *pb.Message { return typed.Messages[i] },
			func(id string) *pb.Message { return proto.CloneOf(used[id].GetMessage()) })
		return fit, nil
	}
	view := viewOf(answer, func(i int32) []byte { return read.messages[i].json },
		func(id string) []byte { return used[id].GetJson() })
	fields, envelopeEdit := read.fields, answer.EnvelopeEdit
	if read.isList {
		if envelopeEdit != nil {
			return nil, &Error{Reason: "INVALID_POLICY", Message: "AgentNotice needs a whole request in this format"}
		}
		fit.Body = bytes.Join(appendArray(nil, view), nil)
		return fit, nil
	}
	if len(answer.EditIds) > 0 { // A message that came with no array around it gets one now.
		fields = withValue(fields, []string{read.key}, nil)
	}
	if envelopeEdit != nil {
		fields = withValue(fields, envelopeEdit.Path, used[envelopeEdit.Id].GetJson())
	}
	fit.Body = joinObject(fields, view)
	return fit, nil
}

func viewOf[T any](answer *pb.Fit, unchanged func(index int32) T, edited func(id string) T) []T {
	view, ids := make([]T, len(answer.View)), answer.EditIds
	for place, index := range answer.View {
		if index >= 0 {
			view[place] = unchanged(index)
		} else {
			view[place], ids = edited(ids[0]), ids[1:]
		}
	}
	return view
}

// isSound keeps a faulty answer from becoming a panic in the caller's process.
func isSound(answer *pb.Fit, messageCount int, used edits) bool {
	for _, edit := range used {
		if edit == nil {
			return false
		}
	}
	editCount := 0
	for _, index := range answer.View {
		if index < 0 {
			editCount++
		}
	}
	return editCount == len(answer.EditIds) && (answer.EnvelopeEdit == nil || len(answer.EnvelopeEdit.Path) > 0) &&
		!slices.ContainsFunc(answer.View, func(index int32) bool { return int(index) >= messageCount })
}

func ints(numbers []int32) []int {
	converted := make([]int, len(numbers))
	for i, number := range numbers {
		converted[i] = int(number)
	}
	return converted
}
