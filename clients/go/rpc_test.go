package fitcontext

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "fitcontext.local/client/fitcontextv1"
	"fitcontext.local/client/internal/testbed"
)

// faulty answers as a sound server cannot be made to.
type faulty struct {
	pb.UnimplementedContextServiceServer
	answer func(context.Context) (*pb.FitContextResponse, error)
	calls  atomic.Int32
}

func (f *faulty) FitContext(ctx context.Context, _ *pb.FitContextRequest) (*pb.FitContextResponse, error) {
	f.calls.Add(1)
	return f.answer(ctx)
}

func TestAttemptsAreBounded(t *testing.T) {
	view := func(fit *pb.Fit) *pb.FitContextResponse {
		return &pb.FitContextResponse{Result: &pb.FitContextResponse_Fit{Fit: fit}}
	}
	needy := &pb.FitContextResponse{Result: &pb.FitContextResponse_BodiesNeeded{BodiesNeeded: &pb.BodiesNeeded{Envelope: true}}}
	for _, c := range []struct {
		response *pb.FitContextResponse
		code     codes.Code
		reason   string
		calls    int32
	}{
		{nil, codes.Unavailable, "UNAVAILABLE", 3},
		{nil, codes.PermissionDenied, "PERMISSION_DENIED", 1},
		{nil, codes.ResourceExhausted, "LIMIT_EXCEEDED", 1},
		{needy, codes.OK, "INTERNAL", 4},
		{view(&pb.Fit{View: []int32{1}}), codes.OK, "INTERNAL", 1},
		{view(&pb.Fit{View: []int32{-1}}), codes.OK, "INTERNAL", 1},
		{view(&pb.Fit{View: []int32{-1}, EditIds: []string{"unknown"}}), codes.OK, "INTERNAL", 1},
	} {
		server := &faulty{answer: func(context.Context) (*pb.FitContextResponse, error) {
			return c.response, status.Error(c.code, "")
		}}
		reason := reasonOf(connect(t, serve(t, server), WithRetries(2)).Fit(t.Context(), hello, chatOptions))
		equal(t, []any{reason, server.calls.Load()}, []any{c.reason, c.calls})
	}
}

func TestServerThatIsDown(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	client := connect(t, listener.Addr().String(), WithTimeout(300*time.Millisecond), WithRetries(1<<30))

	_, err := client.Fit(t.Context(), hello, chatOptions) // The port is open, and silent.
	_, isUnavailable := errors.AsType[*UnavailableError](err)
	equal(t, []bool{isUnavailable, errors.Is(err, context.DeadlineExceeded)}, []bool{true, true})

	listener.Close()
	_, err = Send(t.Context(), client.Conversation(chatOptions), hello, func(*Fit) (any, error) {
		panic("the model was called")
	})
	_, isUnavailable = errors.AsType[*UnavailableError](err)
	equal(t, []bool{isUnavailable, strings.Contains(err.Error(), listener.Addr().String())}, []bool{true, true})
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := &faulty{answer: func(ctx context.Context) (*pb.FitContextResponse, error) {
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	}}
	_, err := connect(t, serve(t, server)).Fit(ctx, hello, chatOptions)
	equal(t, err, context.Canceled)
}

func TestTraceGoesAlongAndOtherMetadataDoesNot(t *testing.T) {
	relay, client := startRelay(t, testbed.StartServer(t).Target)
	const parent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	ctx := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": parent, "tracestate": "a=1"})
	must(client.Fit(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer other"), hello, chatOptions))
	headers := relay.last().headers
	equal(t, [][]string{headers["traceparent"], headers["tracestate"], headers["authorization"]}, [][]string{{parent}, {"a=1"}, nil})
}

func TestRequestsDeclareTheirSize(t *testing.T) {
	relay, client := startRelay(t, testbed.StartServer(t).Target)
	chat := client.Conversation(chatOptions)
	for _, chapters := range []int{1, 20} {
		must(chat.Fit(t.Context(), reading("Émile", chapters)))
	}
	for _, trip := range relay.all() {
		equal(t, trip.headers["fitcontext-request-bytes"], []string{strconv.Itoa(proto.Size(trip.request))})
	}
}

func TestMutualTLSAndTokens(t *testing.T) {
	folder := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(folder, name)
		check(t, os.WriteFile(path, content, 0o600))
		return path
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	certFile := write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	keyFile := write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
	token := []byte(rand.Text() + rand.Text() + "\n")
	server := testbed.StartServer(t, "--tls-cert-file", certFile, "--tls-key-file", keyFile,
		"--tls-client-ca-file", certFile, "--token-file", write("tokens", token))

	roots, own := x509.NewCertPool(), []tls.Certificate{must(tls.LoadX509KeyPair(certFile, keyFile))}
	roots.AddCert(must(x509.ParseCertificate(certificate)))
	mutual, bearer := WithTLS(&tls.Config{RootCAs: roots, Certificates: own}), WithToken(string(token))
	try := func(options ...ClientOption) (*Fit, error) {
		return connect(t, server.Target, append(options, WithRetries(0))...).Fit(t.Context(), hello, chatOptions)
	}
	equal(t, string(must(try(mutual, bearer)).Body), hello)
	equal(t, reasonOf(try(mutual)), "UNAUTHENTICATED")
	equal(t, reasonOf(try(bearer)), "UNAVAILABLE")
	equal(t, reasonOf(try(bearer, WithTLS(&tls.Config{RootCAs: roots}))), "UNAVAILABLE")
	equal(t, reasonOf(try(bearer, WithTLS(&tls.Config{Certificates: own}))), "UNAVAILABLE")

	rotating := connect(t, server.Target, mutual, WithTokenFile(write("token", []byte("outdated"))))
	equal(t, reasonOf(rotating.Fit(t.Context(), hello, chatOptions)), "UNAUTHENTICATED")
	write("token", token)
	equal(t, string(must(rotating.Fit(t.Context(), hello, chatOptions)).Body), hello)
}
