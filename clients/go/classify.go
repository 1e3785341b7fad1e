package fitcontext

import (
	"context"

	pb "fitcontext.local/client/fitcontextv1"
)

// ErrorKind says what a provider's error means.
type ErrorKind = pb.ErrorKind

// The kinds of a provider's errors.
const (
	KindContextOverflow = pb.ErrorKind_ERROR_KIND_CONTEXT_OVERFLOW
	KindInvalidRequest  = pb.ErrorKind_ERROR_KIND_INVALID_REQUEST
	KindRateLimited     = pb.ErrorKind_ERROR_KIND_RATE_LIMITED
	KindTransient       = pb.ErrorKind_ERROR_KIND_TRANSIENT
	KindAuth            = pb.ErrorKind_ERROR_KIND_AUTH
	KindQuota           = pb.ErrorKind_ERROR_KIND_QUOTA
	KindUnknown         = pb.ErrorKind_ERROR_KIND_UNKNOWN
)

// Diagnosis says what to do about a provider's error.
type Diagnosis struct {
	Kind          ErrorKind
	Retryable     bool   // Whether the same request may succeed later.
	Alert         bool   // Whether it is an outage worth alerting on.
	Limit, Actual int    // The model's limit and the request's tokens. 0 where the provider gives none.
	UserMessage   string // Words to show the end user.
}

// ClassifyError reads a provider's error from its HTTP status, or 0 if it has none, and its body or text.
func (c *Client) ClassifyError(ctx context.Context, status int, text string) (*Diagnosis, error) {
	request := &pb.ClassifyErrorRequest{HttpStatus: int32(status), Text: wireText(text)}
	answer, err := call(ctx, c, c.service.ClassifyError, request)
	if err != nil {
		return nil, err
	}
	return &Diagnosis{
		Kind: answer.Kind, Retryable: answer.Retryable, Alert: answer.Alert,
		Limit: int(answer.GetLimit()), Actual: int(answer.GetActual()), UserMessage: answer.UserMessage,
	}, nil
}
