// Package fitcontext fits an agent's requests to a budget of tokens, by way of a fitcontext server.
//
// Make one [Client] for the process and one [Conversation] for each agent run, or hand [Client.Middleware] to the
// OpenAI or Anthropic SDK.
package fitcontext

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	pb "fitcontext.local/client/fitcontextv1"
)

// Client talks to one server. Goroutines may share it.
type Client struct {
	connection *grpc.ClientConn
	service    pb.ContextServiceClient
	transport  credentials.TransportCredentials
	timeout    time.Duration
	retries    int
	token      string
	tokenFile  string
}

// ClientOption changes a default of [NewClient].
type ClientOption func(*Client)

// WithTimeout bounds one call with all its retries. The default is 30 seconds. A context's earlier deadline wins.
func WithTimeout(timeout time.Duration) ClientOption {
	return func(c *Client) { c.timeout = timeout }
}

// WithRetries says how often to try again after a lost connection or an overloaded server. The default is 5.
func WithRetries(retries int) ClientOption {
	return func(c *Client) { c.retries = retries }
}

// WithToken sends a bearer token.
func WithToken(token string) ClientOption {
	return func(c *Client) { c.token = token }
}

// WithTokenFile sends the bearer token in a file, which is read at each call so that it can be rotated.
func WithTokenFile(path string) ClientOption {
	return func(c *Client) { c.tokenFile = path }
}

// WithTLS encrypts the connection. A nil config trusts the system's roots; Certificates makes it mutual.
func WithTLS(config *tls.Config) ClientOption {
	return func(c *Client) { c.transport = credentials.NewTLS(config) }
}

// NewClient makes a client of the server at target, which is HOST:PORT. It connects on first use.
func NewClient(target string, options ...ClientOption) (*Client, error) {
	if target == "" {
		return nil, errors.New("fitcontext: the target is empty: give HOST:PORT")
	}
	c := &Client{transport: insecure.NewCredentials(), timeout: 30 * time.Second, retries: 5}
	for _, option := range options {
		option(c)
	}
	// The default balancing, pick_first, keeps one connection, so that one replica's cache stays warm.
	connection, err := grpc.NewClient(target,
		grpc.WithTransportCredentials(c.transport),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// gRPC's own pauses grow to two minutes, and would outlast a restart by far.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 20 * time.Second,
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("fitcontext: %w", err)
	}
	c.connection, c.service = connection, pb.NewContextServiceClient(connection)
	return c, nil
}

// Close ends the connection, and with it every conversation of this client.
func (c *Client) Close() error {
	return c.connection.Close()
}
