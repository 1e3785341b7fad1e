package fitcontext

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	pb "fitcontext.local/client/fitcontextv1"
)

// Behind a balancer each trip may reach a replica that lacks other bodies, so the last one carries them all.
const maxTrips = 4

// Conversation is one agent run. It holds the cursor, and sends the server only what is new.
// Its methods are safe to call from any goroutine, but its fits belong in the order of the run.
type Conversation struct {
	client  *Client
	options Options
	mutex   sync.Mutex
	state   state
}

// state is what one fit leaves for the next. Its parts are replaced, never changed, so a copy is a fork.
type state struct {
	request  *request
	edits    edits
	cursor   string
	feedback feedback
}

// feedback is what the provider said of the last view.
type feedback struct {
	usage, overflow string
	isGleaned       bool // Found in a reply, not given by the caller, so no call should fail over it.
}

// Conversation starts a run, or goes on with the one that options.Cursor came from.
func (c *Client) Conversation(options Options) *Conversation {
	options.Policy = proto.CloneOf(options.Policy)
	return &Conversation{client: c, options: options, state: state{request: &request{}, cursor: wireText(options.Cursor)}}
}

// Fit fits one request and keeps nothing. See [Conversation.Fit].
func (c *Client) Fit(ctx context.Context, request any, options Options) (*Fit, error) {
	return c.Conversation(options).Fit(ctx, request)
}

// Fit returns the view to send in place of request, which holds the whole history and is not changed.
//
// The request is JSON text ([]byte, json.RawMessage or string), any value that encoding/json can encode, such as an
// SDK's parameters, or a [TypedRequest]. Text is fastest, as a value must be encoded again at each step.
func (c *Conversation) Fit(ctx context.Context, request any) (*Fit, error) {
	read, err := readRequest(request, c.options.Format, c.current().request)
	if err != nil {
		return nil, err
	}
	return c.fit(ctx, request, read)
}

// Cursor returns the string to store if the run is to go on in another process.
func (c *Conversation) Cursor() string {
	return c.current().cursor
}

// ReportUsage passes on the provider's usage for the last view, which corrects the next count.
// It takes the usage object as JSON text or as a value, or an int of input tokens with the cached ones included.
func (c *Conversation) ReportUsage(usage any) error {
	switch usage.(type) {
	case nil:
		return nil
	case int, int32, int64:
		usage = map[string]any{"input_tokens": usage}
	}
	text, err := replyJSON(usage)
	if err != nil {
		return &Error{Reason: "MALFORMED", Message: "the usage cannot be encoded: " + err.Error(), cause: err}
	}
	c.report(feedback{usage: wireText(string(text))})
	return nil
}

// ReportOverflow passes on the provider's error if it refused the last view as too long. Later views are tighter.
func (c *Conversation) ReportOverflow(text string) {
	c.report(feedback{overflow: wireText(text)})
}

func (c *Conversation) report(said feedback) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.state.feedback = said
}

func (c *Conversation) current() state {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.state
}

// fit takes read as its own, and writes digests into it.
func (c *Conversation) fit(ctx context.Context, given any, read *request) (*Fit, error) {
	ctx, cancel := context.WithTimeout(ctx, c.client.timeout)
	defer cancel()
	last := c.current()
	answer, err := c.exchange(ctx, read, last)
	if refusal, ok := errors.AsType[*Error](err); ok && strings.HasPrefix(refusal.Details["field"], "last_") {
		c.report(feedback{}) // Or it would fail every later call.
		if last.feedback.isGleaned {
			answer, err = c.exchange(ctx, read, c.current())
		}
	}
	if err != nil {
		return nil, err
	}
	used := last.edits.after(answer)
	fit, err := newFit(given, read, answer, used)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.state = state{request: read, edits: used, cursor: answer.Cursor}
	return fit, nil
}

func (c *Conversation) exchange(ctx context.Context, read *request, last state) (*pb.Fit, error) {
	order := &pb.FitContextRequest{
		Budget:      int32(min(max(c.options.Budget, 0), math.MaxInt32)),
		Policy:      c.options.Policy,
		Cursor:      last.cursor,
		HeldEditIds: slices.AppendSeq(make([]string, 0, len(last.edits)), maps.Keys(last.edits)),
	}
	if last.feedback.overflow != "" {
		order.Feedback = &pb.FitContextRequest_LastOverflowText{LastOverflowText: last.feedback.overflow}
	} else if last.feedback.usage != "" {
		order.Feedback = &pb.FitContextRequest_LastUsageJson{LastUsageJson: last.feedback.usage}
	}
	carried := read.unsent()
	for trip := 1; trip <= maxTrips; trip++ {
		order.Conversation = read.wire(c.options, carried)
		response, err := call(ctx, c.client, c.client.service.FitContext, order)
		if err != nil {
			return nil, err
		}
		read.confirm(carried, response.Digests)
		if answer := response.GetFit(); answer != nil {
			return answer, nil
		}
		if trip == 1 { // What was new has been counted by now, so it need not go again.
			carried = read.unsent()
		}
		carried.add(response.GetBodiesNeeded(), trip == maxTrips-1)
	}
	return nil, &Error{Reason: "INTERNAL", Message: "the server asked for bodies that it had been sent"}
}
