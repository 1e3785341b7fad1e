package fitcontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "fitcontext.local/client/fitcontextv1"
	"fitcontext.local/client/internal/testbed"
)

type conformanceCase struct {
	Name, Key, Envelope string
	Options             map[string]any
	Texts               []string
	Steps               []struct {
		Do, Text string
		Messages []int
		Usage    json.RawMessage
		Status   int
		Expect   struct {
			View                                    []int
			Envelope, Stage, Error, Tokenizer, Kind string
			Details                                 map[string]string
			Tokens, Limit, Actual                   int
			Retryable                               bool
			TokensBefore                            int   `json:"tokens_before"`
			PrefixChanged                           bool  `json:"prefix_changed"`
			EntryTokens                             []int `json:"entry_tokens"`
		}
	}
}

func TestConformance(t *testing.T) {
	var cases []conformanceCase
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile("../conformance/cases.json"))))
	decoder.DisallowUnknownFields() // An expectation that this runner lacks must not pass unseen.
	check(t, decoder.Decode(&cases))
	equal(t, len(cases) > 0, true)
	server := testbed.StartServer(t)
	client := connect(t, server.Target)
	for _, c := range cases {
		c.run(t, client, server)
	}
}

// run gives a restarted server to the parent test, as later cases need it.
func (c conformanceCase) run(parent *testing.T, client *Client, server *testbed.Server) {
	parent.Run(c.Name, func(t *testing.T) {
		options := c.options(t)
		chat, build := client.Conversation(options), c.builder(t, options.Format)
		for number, step := range c.Steps {
			t.Logf("step %d: %s", number, step.Do)
			want := step.Expect
			switch step.Do {
			case "restart":
				server.Restart(parent)
			case "resume":
				options.Cursor = chat.Cursor()
				chat = client.Conversation(options)
			case "estimate":
				got := must(client.Estimate(t.Context(), build(step.Messages), options))
				equal(t, []any{got.Tokens, got.EntryTokens, got.Tokenizer}, []any{want.Tokens, want.EntryTokens, want.Tokenizer})
			case "classify":
				got := must(client.ClassifyError(t.Context(), step.Status, step.Text))
				equal(t, []any{got.Kind.String(), got.Retryable, got.Limit, got.Actual},
					[]any{"ERROR_KIND_" + want.Kind, want.Retryable, want.Limit, want.Actual})
			case "fit":
				if step.Usage != nil {
					check(t, chat.ReportUsage(step.Usage))
				}
				got, err := chat.Fit(t.Context(), build(step.Messages))
				if refusal, ok := errors.AsType[*Error](err); ok {
					equal(t, []any{refusal.Reason, refusal.Details}, []any{want.Error, want.Details})
					continue
				}
				check(t, err)
				equal(t, []any{got.Stage.String(), got.Tokens, got.TokensBefore, got.PrefixChanged},
					[]any{"STAGE_" + want.Stage, want.Tokens, want.TokensBefore, want.PrefixChanged})
				if options.Format != Typed {
					equal(t, decoded(got.Body), decoded(c.appendRequest(nil, want.Envelope, want.View)))
					continue
				}
				equal(t, len(got.Messages), len(want.View))
				for i, text := range want.View {
					message := &pb.Message{}
					check(t, protojson.Unmarshal([]byte(c.Texts[text]), message))
					equal(t, proto.Equal(got.Messages[i], message), true)
				}
			default:
				t.Fatalf("unknown step %q", step.Do)
			}
		}
	})
}

func (c conformanceCase) options(t *testing.T) Options {
	options, policy := Options{Policy: &Policy{}}, map[string]any{}
	for name, value := range c.Options {
		switch name {
		case "format":
			options.Format = Format(pb.Format_value["FORMAT_"+strings.ToUpper(value.(string))])
		case "budget":
			options.Budget = int(value.(float64))
		case "model":
			options.Model = value.(string)
		case "tokenizer":
			options.Tokenizer = value.(string)
		case "preset":
			policy[name] = "PRESET_" + strings.ToUpper(value.(string))
		default:
			policy[name] = value
		}
	}
	check(t, protojson.Unmarshal(must(json.Marshal(policy)), options.Policy))
	return options
}

// builder makes each step's request by overwriting the last one in place.
func (c conformanceCase) builder(t *testing.T, format Format) func(texts []int) any {
	if format != Typed {
		buffer := make([]byte, 0, 1<<20)
		return func(texts []int) any { return c.appendRequest(buffer, c.Envelope, texts) }
	}
	var envelope pb.Conversation
	check(t, protojson.Unmarshal([]byte(c.Envelope), &envelope))
	var messages []*pb.Message
	return func(texts []int) any {
		for i, text := range texts {
			if i == len(messages) {
				messages = append(messages, &pb.Message{})
			}
			check(t, protojson.Unmarshal([]byte(c.Texts[text]), messages[i]))
		}
		return TypedRequest{Messages: messages[:len(texts)], Tools: envelope.Tools}
	}
}

func (c conformanceCase) appendRequest(buffer []byte, envelope string, texts []int) []byte {
	var messages []string
	for _, text := range texts {
		messages = append(messages, c.Texts[text])
	}
	return append(buffer, strings.TrimSuffix(envelope, "}")+`, "`+c.Key+`": [`+strings.Join(messages, ", ")+"]}"...)
}
