package fitcontext

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"testing"

	"fitcontext.local/client/internal/testbed"
)

type sdkError struct {
	StatusCode int
	body       string
}

func (e *sdkError) Error() string   { return "the provider refused" }
func (e *sdkError) RawJSON() string { return e.body }

func TestSend(t *testing.T) {
	client, ctx := connect(t, testbed.StartServer(t).Target), t.Context()
	const overflow = "Your input exceeds the context window of this model."

	t.Run("refits once on an overflow, and keeps the lesson", func(t *testing.T) {
		provider := testbed.StartProvider(t, "--window", "4000")
		chat := client.Conversation(Options{Format: OpenAIChat, Budget: 100_000})
		for chapters := 20; chapters < 35; chapters++ {
			must(Send(ctx, chat, reading("Emma", chapters), func(fit *Fit) ([]byte, error) {
				response := must(http.Post(provider.URL+"/chat/completions", "application/json", bytes.NewReader(fit.Body)))
				defer response.Body.Close()
				text := must(io.ReadAll(response.Body))
				if response.StatusCode != http.StatusOK {
					return nil, &sdkError{response.StatusCode, string(text)}
				}
				return text, nil
			}))
		}
		stats := provider.Stats(t)
		equal(t, []int{stats.Answered, stats.Overflows}, []int{15, 1})
	})

	t.Run("gives up after a second overflow", func(t *testing.T) {
		var sizes []int
		refusal := &sdkError{400, overflow}
		_, err := Send(ctx, client.Conversation(chatOptions), reading("Emma", 5), func(fit *Fit) (any, error) {
			sizes = append(sizes, fit.Tokens)
			return nil, refusal
		})
		tooLong, ok := errors.AsType[*ContextTooLongError](err)
		equal(t, []any{ok, errors.Is(err, refusal), len(sizes)}, []any{true, true, 2})
		equal(t, []any{sizes[1] < sizes[0], tooLong.MinBudget}, []any{true, sizes[1]})
	})

	t.Run("returns other errors as they are", func(t *testing.T) {
		calls, refusal := 0, &sdkError{429, "Rate limit reached."}
		_, err := Send(ctx, client.Conversation(chatOptions), hello, func(*Fit) (any, error) {
			calls++
			return nil, refusal
		})
		status, _ := errorReport(err)
		equal(t, []any{err == refusal, calls, status}, []any{true, 1, 429})
	})

	t.Run("learns from usage, and passes over what it cannot read", func(t *testing.T) {
		for _, c := range []struct {
			reply   any
			teaches bool
		}{
			{`{"usage":{"prompt_tokens":2000}}`, true},
			{map[string]any{"usageMetadata": map[string]int{"promptTokenCount": 2000}}, true},
			{`{"usage":{"words":2000}}`, false},
			{(*sdkError)(nil), false},
			{make(chan int), false},
		} {
			chat := client.Conversation(chatOptions)
			must(Send(ctx, chat, hello, func(*Fit) (any, error) { return c.reply, nil }))
			equal(t, must(chat.Fit(ctx, hello)).Tokens >= 2000, c.teaches)
		}
	})
}
