package fitcontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	pb "fitcontext.local/client/fitcontextv1"
	"fitcontext.local/client/internal/testbed"
)

func TestConversation(t *testing.T) {
	server := testbed.StartServer(t)
	relay, client := startRelay(t, server.Target)
	ctx := t.Context()

	t.Run("sends only what is new or changed in place", func(t *testing.T) {
		chat, request := client.Conversation(chatOptions), reading("Emma", 2)
		must(chat.Fit(ctx, reading("Emma", 1)))
		must(chat.Fit(ctx, request))
		equal(t, relay.last().shape(), []any{3, "body", "body"})
		equal(t, len(relay.last().request.Conversation.GetEnvelopeSha256()), 32)

		request["messages"].([]map[string]any)[2]["content"], request["seed"] = "Changed.", 7
		fit := must(chat.Fit(ctx, request))
		equal(t, relay.last().shape(), []any{2, "body", 2})
		equal(t, string(relay.last().request.Conversation.GetEnvelope()), `{"model":"gpt-4o","seed":7}`)
		equal(t, string(fit.Body), string(must(json.Marshal(request))))
	})

	t.Run("holds edits, whatever the caller does to a view", func(t *testing.T) {
		chat := client.Conversation(chatOptions)
		first := must(chat.Fit(ctx, reading("Emma", 12)))
		want := string(first.Body)
		clear(first.Body)
		again := must(chat.Fit(ctx, reading("Emma", 12)))
		equal(t, len(again.Cleared)+len(again.Dropped) > 0, true)
		equal(t, []any{relay.last().shape(), len(relay.last().response.GetFit().NewEdits)}, []any{[]any{25}, 0})
		equal(t, []any{string(again.Body), again.CursorStatus}, []any{want, pb.CursorStatus_CURSOR_STATUS_USED})
	})

	t.Run("gives one view behind a balancer that spreads each trip", func(t *testing.T) {
		balancer, spread := startRelay(t, server.Target, testbed.StartServer(t).Target)
		direct, balanced := client.Conversation(chatOptions), spread.Conversation(chatOptions)
		for chapters := range 14 {
			request := reading("Ivanhoe", chapters)
			equal(t, string(must(balanced.Fit(ctx, request)).Body), string(must(direct.Fit(ctx, request)).Body))
		}
		equal(t, len(balancer.all()) > 14, true)
	})

	t.Run("keeps JSON as it was written", func(t *testing.T) {
		for format, request := range map[Format]string{
			OpenAIChat:      `{"z":1180591620717411303425,"messages":[{"x": 1.10, "role":"user","content":"\ud835<\u00e9>"}],"\u0061":1e400}`,
			OpenAIResponses: `{"input":"A string, not a list.","model":"gpt-5"}`,
			Anthropic:       `[{"role":"user","content":"Messages alone."}]`,
		} {
			equal(t, string(must(client.Fit(ctx, request, Options{Format: format, Budget: 1 << 40})).Body), request)
		}
	})

	t.Run("adds the notice under keys that are missing", func(t *testing.T) {
		options := Options{Format: Gemini, Budget: 3000, Policy: &Policy{AgentNotice: true}}
		messages := `[{"role":"user","parts":[{"text":"Hello."}]}]`
		fit := must(client.Fit(ctx, `{"contents":`+messages+`}`, options))
		var view struct {
			SystemInstruction struct{ Parts []struct{ Text string } }
		}
		check(t, fit.Decode(&view))
		equal(t, view.SystemInstruction.Parts[0].Text, fit.AgentNotice)
		equal(t, reasonOf(client.Fit(ctx, messages, options)), "INVALID_POLICY")
	})

	t.Run("notices a typed message changed in place", func(t *testing.T) {
		text := &pb.Part_Text{Text: "Hello."}
		request := &TypedRequest{Messages: []*pb.Message{{Role: pb.Role_ROLE_USER, Parts: []*pb.Part{{Kind: text}}}}}
		chat := client.Conversation(Options{Format: Typed, Budget: 3000})
		before := must(chat.Fit(ctx, request))
		must(chat.Fit(ctx, request))
		equal(t, relay.last().shape(), []any{1})
		text.Text = strings.Repeat("Hello. ", 100)
		after := must(chat.Fit(ctx, request))
		equal(t, []bool{after.Tokens > before.Tokens+100, after.Messages[0] == request.Messages[0]}, []bool{true, true})
		text.Text = "\xff"
		equal(t, reasonOf(chat.Fit(ctx, request)), "MALFORMED")
	})

	t.Run("keeps usage until a fit succeeds, unless it is the fault", func(t *testing.T) {
		chat := client.Conversation(chatOptions)
		must(chat.Fit(ctx, hello))
		check(t, chat.ReportUsage("{}"))
		equal(t, reasonOf(chat.Fit(ctx, hello)), "MALFORMED")
		equal(t, must(chat.Fit(ctx, hello)).Tokens < 100, true)
		check(t, chat.ReportUsage(2000))
		equal(t, reasonOf(chat.Fit(ctx, `{"messages":[{"role":"narrator"}]}`)), "MALFORMED")
		equal(t, must(chat.Fit(ctx, hello)).Tokens >= 2000, true)
	})

	t.Run("names the budget that would do", func(t *testing.T) {
		_, err := client.Fit(ctx, hello, Options{Format: OpenAIChat, Budget: 1})
		tooLong, ok := errors.AsType[*ContextTooLongError](err)
		equal(t, ok && strings.Contains(tooLong.UserMessage, "too long"), true)
		equal(t, must(client.Fit(ctx, hello, Options{Format: OpenAIChat, Budget: tooLong.MinBudget})).Tokens, tooLong.MinBudget)
	})

	t.Run("counts texts", func(t *testing.T) {
		texts := []string{"hello world", "", "\xff"}
		estimate := must(connect(t, server.Target).EstimateTexts(ctx, texts, Options{Tokenizer: "o200k_base"}))
		equal(t, []any{estimate.EntryTokens, estimate.Exact}, []any{[]int{2, 0, 1}, true})
	})
}

func TestRequestsThatCannotBeRead(t *testing.T) {
	for _, request := range []any{nil, 3, make(chan int), TypedRequest{}, `{"messages":[],"m\u0065ssages":[]}`} {
		equal(t, reasonOf(readRequest(request, OpenAIChat)), "MALFORMED")
	}
	equal(t, reasonOf(readRequest(hello, Typed)), "MALFORMED")
	_, err := readRequest(`{"messages":[{},{"role":}]}`, OpenAIChat)
	equal(t, err.(*Error).Details, map[string]string{"index": "1"})
}

// Every change of one byte is read as encoding/json reads it, though the reader compares where it can.
func TestReadingAgreesWithEncodingJSON(t *testing.T) {
	text := []byte(`{"a": 1,"messages":[{"b":"]\""} ,12,"c",[]],"d":{"e":null}}`)
	earlier := must(readRequest(text, OpenAIChat))
	for place := range text {
		variants := [][]byte{text[:place], slices.Delete(bytes.Clone(text), place, place+1)}
		for _, mark := range []byte(`{}[]",:\ 1x`) {
			variants = append(variants, slices.Insert(bytes.Clone(text), place, mark))
		}
		for _, variant := range variants {
			read, err := readRequest(variant, OpenAIChat, earlier)
			if (err == nil) != json.Valid(variant) {
				t.Fatalf("%s: error %v", variant, err)
			}
			if err == nil {
				var messages [][]byte
				for _, message := range read.messages {
					messages = append(messages, message.json)
				}
				equal(t, decoded(joinObject(read.fields, messages)), decoded(variant))
			}
		}
	}
}
