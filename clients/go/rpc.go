package fitcontext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	rpccode "google.golang.org/genproto/googleapis/rpc/code"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

// call makes one RPC, with retries. Every RPC of the service is safe to repeat.
func call[In proto.Message, Out any](
	ctx context.Context, c *Client, method func(context.Context, In, ...grpc.CallOption) (*Out, error), request In,
) (*Out, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	headers, err := c.headers(ctx)
	if err != nil {
		return nil, err
	}
	// A server with no room says so before the upload.
	headers.Set("fitcontext-request-bytes", strconv.Itoa(proto.Size(request)))
	// This replaces the caller's outgoing metadata, which may hold credentials for another service.
	ctx = metadata.NewOutgoingContext(ctx, headers)

	for attempt, pause := 0, firstPause; ; attempt, pause = attempt+1, min(2*pause, longestPause) {
		var trailers metadata.MD
		response, err := method(ctx, request, grpc.Trailer(&trailers))
		if err == nil {
			return response, nil
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, ctx.Err()
		}
		failure := c.failure(status.Convert(err), trailers)
		wait := time.Duration(float64(pause) * (0.8 + 0.4*rand.Float64()))
		if !failure.isUnavailable() || attempt >= c.retries || wait >= time.Until(deadline) {
			return nil, failure.typed()
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done(): // The next attempt reports it.
		}
	}
}

func (c *Client) headers(ctx context.Context) (metadata.MD, error) {
	headers, token := propagation.MapCarrier{}, c.token
	propagation.TraceContext{}.Inject(ctx, headers)
	if c.tokenFile != "" {
		content, err := os.ReadFile(c.tokenFile)
		if err != nil {
			return nil, &Error{Reason: "UNAUTHENTICATED", Message: fmt.Sprint("cannot read the token: ", err), cause: err}
		}
		token = strings.TrimPrefix(string(content), "\ufeff")
	}
	if token = strings.TrimSpace(token); token != "" {
		headers["authorization"] = "Bearer " + token
	}
	return metadata.New(headers), nil
}

func (c *Client) failure(answer *status.Status, trailers metadata.MD) *Error {
	if reasons := trailers.Get("fitcontext-reason"); len(reasons) > 0 {
		refusal := &Error{Reason: reasons[0], Message: answer.Message()}
		for _, details := range trailers.Get("fitcontext-details") {
			_ = json.Unmarshal([]byte(details), &refusal.Details) // The reason is of use even without them.
		}
		return refusal
	}
	failure := &Error{
		Reason:  rpccode.Code(answer.Code()).String(),
		Message: fmt.Sprintf("no answer from the server at %s: %s", c.connection.Target(), answer.Message()),
	}
	switch answer.Code() {
	case codes.ResourceExhausted: // gRPC itself refuses a request past the size limit.
		failure.Reason, failure.Message = "LIMIT_EXCEEDED", "the request is too large for the server: "+answer.Message()
	case codes.Canceled: // Not by the caller, so by a server that is stopping.
		failure.Reason = "UNAVAILABLE"
	case codes.DeadlineExceeded:
		failure.cause = context.DeadlineExceeded
	}
	return failure
}

// wireText mends text for a protobuf string, which must be UTF-8.
func wireText(text string) string {
	return strings.ToValidUTF8(text, "\ufffd")
}
