package fitcontext

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	pb "fitcontext.local/client/fitcontextv1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %.2000s\nwant %.2000s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func reasonOf(_ any, err error) string {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Reason
	}
	return fmt.Sprint("not an *Error: ", err)
}

func decoded(text []byte) (value any) {
	if err := (&Fit{Body: text}).Decode(&value); err != nil {
		panic(err)
	}
	return value
}

func connect(t *testing.T, target string, options ...ClientOption) *Client {
	client := must(NewClient(target, options...))
	t.Cleanup(func() { client.Close() })
	return client
}

const hello = `{"model":"gpt-4o","messages":[{"role":"user","content":"Hello."}]}`

var chatOptions = Options{Format: OpenAIChat, Budget: 3000}

// reading is the OpenAI Chat request of an agent that has read some chapters of a book.
func reading(book string, chapters int) map[string]any {
	messages := []map[string]any{{"role": "user", "content": "Read the book."}}
	for chapter := 1; chapter <= chapters; chapter++ {
		id := fmt.Sprint("call_", chapter)
		function := map[string]any{"name": "read", "arguments": fmt.Sprintf(`{"chapter":%d}`, chapter)}
		messages = append(messages,
			map[string]any{"role": "assistant", "tool_calls": []any{map[string]any{"id": id, "type": "function", "function": function}}},
			map[string]any{"role": "tool", "tool_call_id": id, "content": strings.Repeat(book+" goes on and on. ", 80)})
	}
	return map[string]any{"model": "gpt-4o", "messages": messages}
}

// relay passes fits on to real servers in turn, like a balancer, and records them.
type relay struct {
	pb.UnimplementedContextServiceServer
	replicas []*Client
	mutex    sync.Mutex
	trips    []trip
}

type trip struct {
	request  *pb.FitContextRequest
	headers  metadata.MD
	response *pb.FitContextResponse
}

func startRelay(t *testing.T, targets ...string) (*relay, *Client) {
	r := &relay{}
	for _, target := range targets {
		r.replicas = append(r.replicas, connect(t, target))
	}
	return r, connect(t, serve(t, r))
}

func serve(t *testing.T, service pb.ContextServiceServer) (target string) {
	listener, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
	pb.RegisterContextServiceServer(server, service)
	go server.Serve(listener)
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func (r *relay) FitContext(ctx context.Context, request *pb.FitContextRequest) (*pb.FitContextResponse, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var trailers metadata.MD
	response, err := r.replicas[len(r.trips)%len(r.replicas)].service.FitContext(ctx, request, grpc.Trailer(&trailers))
	headers, _ := metadata.FromIncomingContext(ctx)
	r.trips = append(r.trips, trip{request, headers, response})
	grpc.SetTrailer(ctx, trailers)
	return response, err
}

func (r *relay) all() []trip {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.trips)
}

func (r *relay) last() trip {
	trips := r.all()
	return trips[len(trips)-1]
}

// shape shows what a trip carried: "body" for each message, and the length of each run of digests.
func (t trip) shape() (shape []any) {
	for _, entry := range t.request.Conversation.Entries {
		if digests := entry.GetSha256(); digests != nil {
			shape = append(shape, len(digests)/32)
		} else {
			shape = append(shape, "body")
		}
	}
	return shape
}
