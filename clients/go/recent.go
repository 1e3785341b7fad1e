package fitcontext

// An HTTP request does not say which conversation it belongs to. So the middleware remembers recent steps, and goes on
// from a copy of the one that the request most plainly continues. Two conversations that start alike go on from the
// same step, and are apart from then on. A wrong guess cannot give a view that is too long or belongs to another
// history, as the server checks each cursor against the messages that come with it.

import (
	"bytes"
	"context"
	"math"
	"slices"
	"sync"
)

const (
	middlewareMemory = 256 << 20
	leastStepSize    = 128 << 10 // Bounds the number of steps, and so the time of a search.
	messageOverhead  = 128
)

type step struct {
	conversation *Conversation
	request      *request
	size         int
	isContinued  bool // Guarded by the mutex of recentSteps.
}

type recentSteps struct {
	memory int
	mutex  sync.Mutex
	steps  []*step // Newest first. Replaced, never changed, so it can be searched without the mutex.
}

// fit fits text on a new conversation, which first takes over the state of the step before.
func (r *recentSteps) fit(ctx context.Context, conversation *Conversation, text []byte) (*Fit, error) {
	format := conversation.options.Format
	var steps []*step
	var requests []*request
	for _, known := range r.all() {
		if known.conversation.options.Format == format {
			steps, requests = append(steps, known), append(requests, known.request)
		}
	}
	read, err := readRequest(text, format, requests...)
	if err != nil {
		return nil, err
	}
	var before *step
	best := unrelated
	for _, known := range steps {
		if score := likeness(known.request, read); score > best {
			before, best = known, score
		}
	}
	if before != nil {
		conversation.state = before.conversation.current()
	}
	fit, err := conversation.fit(ctx, text, read)
	if err != nil {
		return nil, err
	}
	// The view's size stands for that of its edits.
	size := len(text) + len(read.envelope.json) + len(fit.Body) + messageOverhead*len(read.messages)
	r.add(&step{conversation: conversation, request: read, size: max(size, leastStepSize)}, before)
	return fit, nil
}

func (r *recentSteps) all() []*step {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.steps
}

// add forgets the oldest steps to make room. Those that were continued serve only a conversation that branches off,
// so they have a quarter of the memory to themselves, and a busy conversation cannot push out an idle one.
func (r *recentSteps) add(newest, before *step) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if before != nil {
		before.isContinued = true
	}
	latestRoom, continuedRoom := r.memory/4*3, r.memory/4
	r.steps = slices.DeleteFunc(append([]*step{newest}, r.steps...), func(known *step) bool {
		room := &latestRoom
		if known.isContinued {
			room = &continuedRoom
		}
		if known.size > *room {
			return true
		}
		*room -= known.size
		return false
	})
}

const unrelated = math.MinInt

// likeness scores how plainly later repeats or continues earlier. Some bodies may differ, as agents move cache marks
// and put the time in their system text, but each that does costs more than one that agrees earns.
func likeness(earlier, later *request) int {
	if len(earlier.messages) > len(later.messages) {
		return unrelated
	}
	bodies, differing := len(earlier.messages)+1, 0
	for i := range earlier.messages {
		if !bytes.Equal(earlier.messages[i].json, later.messages[i].json) {
			if differing++; 2*differing > bodies || len(earlier.messages) == len(later.messages) {
				return unrelated
			}
		}
	}
	if !bytes.Equal(earlier.envelope.json, later.envelope.json) {
		if differing++; 2*differing > bodies {
			return unrelated
		}
	}
	return (bodies - differing) - 2*differing
}
