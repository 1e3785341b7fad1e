package fitcontext

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
)

// Middleware is what option.WithMiddleware takes in openai-go and in anthropic-sdk-go.
type Middleware = func(*http.Request, func(*http.Request) (*http.Response, error)) (*http.Response, error)

// The ends of the paths that call a model. OpenAI has other paths that end in "/messages".
var modelPaths = map[string]Format{
	"/chat/completions": OpenAIChat,
	"/responses":        OpenAIResponses,
	"/v1/messages":      Anthropic,
}

// Middleware does what [Send] does for every model call of an SDK's client, and leaves its other requests alone.
// Any number of conversations may share it: it tells them apart by their messages. The format comes from each
// request's path, so options.Format and options.Cursor play no part.
func (c *Client) Middleware(options Options) Middleware {
	options.Policy, options.Cursor = proto.CloneOf(options.Policy), ""
	recent := &recentSteps{memory: middlewareMemory}
	return func(request *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		for path, format := range modelPaths {
			if request.Method == http.MethodPost && request.Body != nil && strings.HasSuffix(request.URL.Path, path) {
				options := options
				options.Format = format
				return fitAndForward(c.Conversation(options), recent, request, next)
			}
		}
		return next(request)
	}
}

func fitAndForward(
	conversation *Conversation, recent *recentSteps, request *http.Request, next func(*http.Request) (*http.Response, error),
) (*http.Response, error) {
	text, err := drain(request.Body, request.ContentLength)
	if err != nil {
		return nil, err
	}
	ctx, isRefit := request.Context(), false
	nextFit := func() (*Fit, error) {
		if isRefit {
			return conversation.Fit(ctx, text)
		}
		isRefit = true
		return recent.fit(ctx, conversation, text)
	}
	response, err := send(ctx, conversation, nextFit, func(fit *Fit) (*http.Response, error) {
		return forward(conversation, withBody(request, fit.Body), next)
	})

	if _, isOurs := errors.AsType[*Error](err); isOurs {
		// With no response the SDKs would take this for a lost connection, and repeat what has been retried or refused.
		header := http.Header{"X-Should-Retry": {"false"}}
		return &http.Response{StatusCode: http.StatusBadRequest, Header: header, Body: http.NoBody, Request: request}, err
	}
	if _, isProviders := err.(*providerRefusal); isProviders {
		return response, nil // The SDK makes its own error of it.
	}
	return response, err
}

func withBody(request *http.Request, body []byte) *http.Request {
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(body))
	return request
}

// providerRefusal carries an error response through send.
type providerRefusal struct {
	status int
	text   string
}

func (r *providerRefusal) Error() string       { return r.text }
func (r *providerRefusal) HTTPStatusCode() int { return r.status }

func forward(
	conversation *Conversation, request *http.Request, next func(*http.Request) (*http.Response, error),
) (*http.Response, error) {
	response, err := next(request)
	if err != nil {
		return response, err
	}
	isRefusal, kind := response.StatusCode >= 400, response.Header.Get("Content-Type")
	if !isRefusal && !strings.HasPrefix(kind, "application/json") { // Servers label their streams in many ways.
		response.Body = &usageTap{ReadCloser: response.Body, conversation: conversation, found: usage{}}
		return response, nil
	}
	text, err := drain(response.Body, 0)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(text))
	if isRefusal {
		return response, &providerRefusal{response.StatusCode, string(text)}
	}
	conversation.glean(usageIn(text))
	return response, nil
}

func drain(body io.ReadCloser, expectedSize int64) ([]byte, error) {
	defer body.Close()
	text := bytes.NewBuffer(slices.Grow([]byte(nil), int(max(expectedSize, 0))+bytes.MinRead))
	_, err := text.ReadFrom(body)
	return text.Bytes(), err
}
