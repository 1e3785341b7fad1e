package fitcontext

import pb "fitcontext.local/client/fitcontextv1"

// Format is the shape of a request.
type Format = pb.Format

// The formats. Typed takes a [TypedRequest], and the others their provider's JSON.
const (
	OpenAIChat      = pb.Format_FORMAT_OPENAI_CHAT
	OpenAIResponses = pb.Format_FORMAT_OPENAI_RESPONSES
	Anthropic       = pb.Format_FORMAT_ANTHROPIC
	Gemini          = pb.Format_FORMAT_GEMINI
	Bedrock         = pb.Format_FORMAT_BEDROCK
	Typed           = pb.Format_FORMAT_TYPED
)

// Policy says how to cut. A field that is not set takes the preset's value.
type Policy = pb.Policy

// The values of Policy.Preset.
const (
	PresetStable  = pb.Preset_PRESET_STABLE
	PresetClassic = pb.Preset_PRESET_CLASSIC
)

// Options says how to count and fit a conversation.
type Options struct {
	Format         Format  // Required.
	Budget         int     // The most input tokens that a view may have. Required for fitting.
	Policy         *Policy // Nil is the stable preset.
	Cursor         string  // A stored cursor to go on from.
	Model          string  // Overrides the request's model. Needed where the provider takes it in the URL.
	Tokenizer      string  // Overrides the model's tokenizer.
	ReasoningBound *bool   // Overrides whether the model rejects reasoning once anything before it has changed.
}

func messagesKey(format Format) string {
	switch format {
	case OpenAIResponses:
		return "input"
	case Gemini:
		return "contents"
	}
	return "messages"
}
