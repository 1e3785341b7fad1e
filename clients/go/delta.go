package fitcontext

// Delta mode: a body goes to the server once, and after that its digest stands for it.

import (
	"crypto/sha256"

	pb "fitcontext.local/client/fitcontextv1"
)

// upload says which bodies one trip carries.
type upload struct {
	messages []bool
	envelope bool
}

func (r *request) unsent() upload {
	unsent := upload{make([]bool, len(r.messages)), r.envelope.digest == nil}
	for i := range r.messages {
		unsent.messages[i] = r.messages[i].digest == nil
	}
	return unsent
}

func (u *upload) add(needed *pb.BodiesNeeded, everything bool) {
	for _, index := range needed.GetIndexes() {
		if index >= 0 && int(index) < len(u.messages) {
			u.messages[index] = true
		}
	}
	for i := range u.messages {
		u.messages[i] = u.messages[i] || everything
	}
	u.envelope = u.envelope || needed.GetEnvelope() || everything
}

// wire gives the request as the contract has it.
func (r *request) wire(options Options, carried upload) *pb.Conversation {
	conversation := &pb.Conversation{
		Format: options.Format, Model: options.Model, Tokenizer: options.Tokenizer, ReasoningBound: options.ReasoningBound,
	}
	switch {
	case options.Format == Typed:
		conversation.Tools = r.tools
	case carried.envelope:
		conversation.Frame = &pb.Conversation_Envelope{Envelope: r.envelope.json}
	default:
		conversation.Frame = &pb.Conversation_EnvelopeSha256{EnvelopeSha256: r.envelope.digest}
	}

	add := func(entry *pb.Entry) { conversation.Entries = append(conversation.Entries, entry) }
	run := make([]byte, 0, len(r.messages)*sha256.Size)
	for i, message := range r.messages {
		switch {
		case !carried.messages[i]:
			if run = append(run, message.digest...); i == len(r.messages)-1 || carried.messages[i+1] {
				add(&pb.Entry{Body: &pb.Entry_Sha256{Sha256: run}})
				run = run[len(run):]
			}
		case message.typed != nil:
			add(&pb.Entry{Body: &pb.Entry_Message{Message: message.typed}})
		default:
			add(&pb.Entry{Body: &pb.Entry_Json{Json: message.json}})
		}
	}
	return conversation
}

// confirm keeps the digests that the server gave for the bodies of one trip.
func (r *request) confirm(carried upload, digests *pb.Digests) {
	r.envelope.digest = digests.GetEnvelope()
	rest := digests.GetEntries()
	for i, isCarried := range carried.messages {
		if isCarried && len(rest) >= sha256.Size {
			r.messages[i].digest, rest = rest[:sha256.Size], rest[sha256.Size:]
		}
	}
}
