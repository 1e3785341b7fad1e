package examples

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	anthropicparam "github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/openai/openai-go/v4"
	openaioption "github.com/openai/openai-go/v4/option"
	openaiparam "github.com/openai/openai-go/v4/packages/param"
	"github.com/openai/openai-go/v4/responses"

	fitcontext "fitcontext.local/client"
	"fitcontext.local/client/internal/testbed"
)

// The book is longer than every window here, so no agent gets to its end unless its requests are fitted.
func TestAgentsReadTheWholeBook(t *testing.T) {
	server, programs := testbed.StartServer(t), t.TempDir()
	if output, err := exec.Command("go", "build", "-o", programs, "./...").CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	for _, example := range []string{"loop", "openai", "anthropic"} {
		for _, c := range []struct {
			name      string
			flags     []string
			overflows int
		}{
			{"the budget is right", nil, 0},
			{"usage shows hidden tokens", []string{"--window", "17000", "--hidden-tokens", "9000"}, 0},
			{"the window is below the budget", []string{"--window", "7000"}, 1},
		} {
			t.Run(example+"/"+c.name, func(t *testing.T) {
				provider := testbed.StartProvider(t, c.flags...)
				secureURL, authority := behindTLS(t, provider.URL)
				agent := exec.Command(filepath.Join(programs, example))
				agent.Env = []string{
					"FITCONTEXT_TARGET=" + server.Target,
					"SSL_CERT_FILE=" + authority,
					"OPENAI_BASE_URL=" + secureURL + "/v1", "OPENAI_API_KEY=unused",
					"ANTHROPIC_BASE_URL=" + secureURL, "ANTHROPIC_API_KEY=unused",
				}
				output, err := agent.CombinedOutput()
				if err != nil || !strings.HasSuffix(string(output), "Done.\n") {
					t.Fatal(err, string(output))
				}
				if stats := provider.Stats(t); stats.Answered != 31 || stats.Overflows != c.overflows {
					t.Fatalf("the provider saw %+v", stats)
				}
			})
		}
	}
}

// behindTLS returns an HTTPS address for the provider, and the file of its certificate. Unless told to, openai-go
// sends no key over HTTP.
func behindTLS(t *testing.T, providerURL string) (secureURL, authority string) {
	target, err := url.Parse(providerURL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Or the answer's first bytes close the request's body, and a proxy that is still reading it cuts the stream.
		if err := http.NewResponseController(w).EnableFullDuplex(); err != nil {
			t.Error(err)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	authority = filepath.Join(t.TempDir(), "authority.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	if err := os.WriteFile(authority, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	return front.URL, authority
}

func TestSDKsReturnTheMiddlewaresErrors(t *testing.T) {
	server, provider := testbed.StartServer(t), testbed.StartProvider(t)
	client, err := fitcontext.NewClient(server.Target, fitcontext.WithRetries(0))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	attempts, fitting := 0, client.Middleware(fitcontext.Options{Budget: 1})
	counted := func(request *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		attempts++
		return fitting(request, next)
	}
	gpt := openai.NewClient(
		openaioption.WithBaseURL(provider.URL), openaioption.WithAPIKey("unused"), openaioption.WithMiddleware(counted),
		openaioption.WithUnsafeAllowHTTP())
	claude := anthropic.NewClient(
		anthropicoption.WithBaseURL(provider.URL), anthropicoption.WithAPIKey("unused"), anthropicoption.WithMiddleware(counted))
	askBoth := func(target any) {
		t.Helper()
		_, gptError := gpt.Responses.New(t.Context(), responses.ResponseNewParams{
			Model: "gpt-5", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hello.")},
		})
		_, claudeError := claude.Messages.New(t.Context(), anthropic.MessageNewParams{
			Model: "MODEL", MaxTokens: 9,
			Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hello."))},
		})
		if !errors.As(gptError, target) || !errors.As(claudeError, target) {
			t.Fatalf("want %T, got %v and %v", target, gptError, claudeError)
		}
	}
	askBoth(new(*fitcontext.ContextTooLongError))
	server.Stop()
	askBoth(new(*fitcontext.UnavailableError))
	if stats := provider.Stats(t); attempts != 4 || stats.Answered != 0 {
		t.Fatalf("4 calls made %d attempts, and the provider saw %+v", attempts, stats)
	}
}

func TestDecodeRefusesTheSDKsParameters(t *testing.T) {
	type wrapper struct {
		Next     *wrapper
		Messages map[string][]*anthropic.MessageParam
	}
	fit := &fitcontext.Fit{Body: []byte("null")}
	for _, into := range []any{
		new(responses.ResponseNewParams), new(*openai.ChatCompletionNewParams), new(anthropic.MessageNewParams),
		new(responses.ResponseInputParam), new([]openai.ChatCompletionMessageParamUnion), new(wrapper),
	} {
		if err := fit.Decode(into); err == nil || !strings.Contains(err.Error(), "param.Override") {
			t.Errorf("%T: got %v", into, err)
		}
	}
}

func TestOverrideSendsTheViewAsItIs(t *testing.T) {
	received := make(chan string, 1)
	provider := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		received <- strings.TrimSpace(string(body))
		reply.Header().Set("Content-Type", "application/json")
		io.WriteString(reply, "{}")
	}))
	defer provider.Close()
	const fields = `{"model":"MODEL","input":[{"role":"user","content":"Hello."}],"id":1234567890123456789`
	view := json.RawMessage(fields + "}")
	sent := func(want string, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if got := <-received; got != fields+want {
			t.Fatal(got)
		}
	}

	gpt := openai.NewClient(
		openaioption.WithBaseURL(provider.URL), openaioption.WithAPIKey("unused"), openaioption.WithUnsafeAllowHTTP())
	_, err := gpt.Chat.Completions.New(t.Context(), openaiparam.Override[openai.ChatCompletionNewParams](view))
	sent("}", err)
	gptParams := openaiparam.Override[responses.ResponseNewParams](view)
	_, err = gpt.Responses.New(t.Context(), gptParams)
	sent("}", err)
	sent(`,"stream":true}`, gpt.Responses.NewStreaming(t.Context(), gptParams).Close())

	claude := anthropic.NewClient(anthropicoption.WithBaseURL(provider.URL), anthropicoption.WithAPIKey("unused"))
	claudeParams := anthropicparam.Override[anthropic.MessageNewParams](view)
	_, err = claude.Messages.New(t.Context(), claudeParams)
	sent("}", err)
	sent(`,"stream":true}`, claude.Messages.NewStreaming(t.Context(), claudeParams).Close())
}
