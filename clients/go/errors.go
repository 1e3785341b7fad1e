package fitcontext

import "strconv"

// Error says why a call failed. errors.As finds one in [ContextTooLongError] and [UnavailableError] too.
type Error struct {
	Reason  string            // A stable name such as "MALFORMED". Branch on this, never on the message.
	Message string            // For people.
	Details map[string]string // Such as the message's "index" and the "field".
	cause   error
}

func (e *Error) Error() string { return "fitcontext: " + e.Reason + ": " + e.Message }
func (e *Error) Unwrap() error { return e.cause }

// ContextTooLongError says that what must stay in the conversation does not fit.
type ContextTooLongError struct {
	UserMessage string // Words to show the end user.
	MinBudget   int    // The smallest budget that would do.
	error
}

func (e *ContextTooLongError) Unwrap() error { return e.error }

// UnavailableError says that the server gave no answer within the deadline and the retries.
type UnavailableError struct {
	error
}

func (e *UnavailableError) Unwrap() error { return e.error }

func (e *Error) isUnavailable() bool {
	return e.Reason == "UNAVAILABLE" || e.Reason == "OVERLOADED" || e.Reason == "DEADLINE_EXCEEDED"
}

// typed wraps e in the type that its reason has, if any.
func (e *Error) typed() error {
	switch {
	case e.isUnavailable():
		return &UnavailableError{e}
	case e.Reason == "CONTEXT_TOO_LONG":
		minBudget, _ := strconv.Atoi(e.Details["minBudget"])
		return &ContextTooLongError{e.Details["userMessage"], minBudget, e}
	}
	return e
}

func malformed(problem string) *Error {
	return &Error{Reason: "MALFORMED", Message: problem}
}

func malformedMessage(index int, problem string) *Error {
	place := strconv.Itoa(index)
	return &Error{Reason: "MALFORMED", Message: "message " + place + ": " + problem, Details: map[string]string{"index": place}}
}
