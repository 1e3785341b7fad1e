package fitcontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	pb "fitcontext.local/client/fitcontextv1"
	"fitcontext.local/client/internal/testbed"
)

// through posts a request by way of the middleware to a model that gives reply, and returns what the model was sent.
func through(middleware Middleware, path string, request any, kind, reply string) (sent string) {
	post := must(http.NewRequest(http.MethodPost, path, bytes.NewReader(must(asJSON(request)))))
	response := must(middleware(post, func(fitted *http.Request) (*http.Response, error) {
		sent = string(must(io.ReadAll(fitted.Body)))
		body := io.NopCloser(iotest.OneByteReader(strings.NewReader(reply)))
		return &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {kind}}, Body: body}, nil
	}))
	if received := string(must(io.ReadAll(response.Body))); received != reply {
		panic("the reply became " + received)
	}
	return sent
}

func TestMiddleware(t *testing.T) {
	relay, client := startRelay(t, testbed.StartServer(t).Target)
	ctx := t.Context()

	t.Run("leaves other paths alone", func(t *testing.T) {
		for _, path := range []string{"/v1/embeddings", "/v1/messages/count_tokens", "/v1/threads/1/messages", "/v1/responses/compact"} {
			equal(t, through(client.Middleware(chatOptions), path, "not JSON", "application/json", "{}"), "not JSON")
		}
	})

	t.Run("keeps apart conversations that start alike", func(t *testing.T) {
		middleware := client.Middleware(chatOptions)
		var runs sync.WaitGroup
		for number, book := range []string{"Emma", "Ivanhoe", "Kim", "Middlemarch"} {
			runs.Go(func() {
				alone := client.Conversation(chatOptions)
				for chapters := range 16 {
					// After their common start, the provider counts each run differently.
					request, reply := reading(book, chapters), "{}"
					want := must(alone.Fit(ctx, request))
					if chapters > 0 {
						count := len(want.Body)/5 + 400*number
						reply = fmt.Sprintf(`{"usage":{"prompt_tokens":%d}}`, count)
						alone.ReportUsage(count)
					}
					if through(middleware, "/v1/chat/completions", request, "application/json", reply) != string(want.Body) {
						t.Errorf("%s has another view after %d chapters than it has alone", book, chapters)
					}
				}
			})
		}
		runs.Wait()
	})

	t.Run("follows a conversation whose cache mark moves", func(t *testing.T) {
		middleware, cursor := client.Middleware(chatOptions), ""
		for chapters := range 6 {
			request := reading("Emma", chapters)
			request["messages"].([]map[string]any)[2*chapters]["cache_control"] = map[string]string{"type": "ephemeral"}
			through(middleware, "/v1/chat/completions", request, "application/json", "{}")
			equal(t, relay.last().request.Cursor, cursor)
			cursor = relay.last().response.GetFit().Cursor
		}
		equal(t, relay.last().shape(), []any{8, "body", "body", "body"})
	})

	t.Run("learns from the usage in a stream", func(t *testing.T) {
		for _, c := range []struct{ path, request, events, usage string }{
			{"/v1/chat/completions", hello, "data: {\"usage\":null}\n\ndata: {\"usage\":{\"prompt_tokens\":900}}\n\ndata: [DONE]\n\n", `{"prompt_tokens":900}`},
			{"/v1/responses", `{"input":"Hello."}`, "data:{\"response\":{\"usage\":{\"input_tokens\":900}}}\r\n\r\n", `{"input_tokens":900}`},
			{
				"/v1/messages", hello,
				"data: {\"message\":{\"usage\":{\"input_tokens\":900}}}\n\ndata: {\"usage\":{\"input_tokens\":null,\"output_tokens\":9}}\n\n",
				`{"input_tokens":900,"output_tokens":9}`,
			},
		} {
			middleware := client.Middleware(chatOptions)
			through(middleware, c.path, c.request, "text/event-stream", c.events)
			through(middleware, c.path, c.request, "text/event-stream", "")
			equal(t, relay.last().request.GetLastUsageJson(), c.usage)
		}
	})

	t.Run("hands on a stream before it ends", func(t *testing.T) {
		events, model := io.Pipe()
		defer model.Close()
		go io.WriteString(model, "data: {")
		post := must(http.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(hello)))
		response := must(client.Middleware(chatOptions)(post, func(*http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: 200, Body: events}, nil
		}))
		equal(t, string(must(io.ReadAll(io.LimitReader(response.Body, 7)))), "data: {")
	})

	t.Run("bounds its memory, and a busy run does not push out an idle one", func(t *testing.T) {
		recent := &recentSteps{memory: 8 * leastStepSize}
		fit := func(request any) pb.CursorStatus {
			return must(recent.fit(ctx, client.Conversation(chatOptions), must(json.Marshal(request)))).CursorStatus
		}
		task := func(number int) any {
			return []any{map[string]string{"role": "user", "content": fmt.Sprint("Task ", number)}}
		}
		fit(task(0))
		for chapters := range 20 {
			fit(reading("Emma", chapters))
		}
		equal(t, fit(task(0)), pb.CursorStatus_CURSOR_STATUS_USED)
		for number := 1; number < 20; number++ {
			fit(task(number))
		}
		equal(t, len(recent.all()), 8)
		equal(t, []any{fit(task(19)), fit(task(0))}, []any{pb.CursorStatus_CURSOR_STATUS_USED, pb.CursorStatus_CURSOR_STATUS_ABSENT})
	})
}
