package fitcontext

import (
	"context"
	"strconv"
)

// Send fits request, passes the view to callModel, and learns from the usage in its reply. If the provider refuses
// the view as too long, Send fits tighter and calls once more; a second refusal is a [ContextTooLongError]. Any other
// error of callModel is returned as it is.
//
// A stream has no usage yet when callModel returns: pass it to [Conversation.ReportUsage] at the end.
func Send[Reply any](
	ctx context.Context, conversation *Conversation, request any, callModel func(*Fit) (Reply, error),
) (Reply, error) {
	reply, err := send(ctx, conversation, func() (*Fit, error) { return conversation.Fit(ctx, request) }, callModel)
	if err == nil {
		if text, err := replyJSON(reply); err == nil {
			conversation.glean(usageIn(text))
		}
	}
	return reply, err
}

func send[Reply any](
	ctx context.Context, conversation *Conversation, nextFit func() (*Fit, error), callModel func(*Fit) (Reply, error),
) (Reply, error) {
	var none Reply
	for isRefit := false; ; isRefit = true {
		fit, err := nextFit()
		if err != nil {
			return none, err
		}
		reply, refusal := callModel(fit)
		if refusal == nil {
			return reply, nil
		}
		status, text := errorReport(refusal)
		diagnosis, err := conversation.client.ClassifyError(ctx, status, text)
		if err != nil || diagnosis.Kind != KindContextOverflow {
			return reply, refusal
		}
		conversation.ReportOverflow(text)
		if isRefit {
			tooLong := &Error{
				Reason:  "CONTEXT_TOO_LONG",
				Message: "the provider refused the request as too long, and again once it was fitted tighter",
				Details: map[string]string{
					"userMessage": diagnosis.UserMessage, "minBudget": strconv.Itoa(fit.Tokens), "exceeded": "ceiling",
				},
				cause: refusal,
			}
			return none, tooLong.typed()
		}
	}
}
