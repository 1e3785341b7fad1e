// Package testbed runs a real server and the stand-in provider on loopback, for tests.
package testbed

import (
	"bufio"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Checkout is the top of the repository.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../../..")
}

// Server is a fitcontext server that ends with its test.
type Server struct {
	Target string
	Stop   func()
}

// StartServer runs `fitcontext serve` on a free port.
func StartServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	line, stop := start(t, "fitcontext", append([]string{"serve", "--port", "0", "--log-level", "error"}, flags...)...)
	return &Server{strings.TrimPrefix(line, "fitcontext is listening on "), stop}
}

// Restart puts a server that has seen nothing on the same port.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	_, port, _ := net.SplitHostPort(s.Target)
	*s = *StartServer(t, "--port", port)
}

// Provider is the stand-in for the providers' APIs.
type Provider struct{ URL string }

// Stats is what a provider has seen.
type Stats struct {
	Answered, Overflows int
	Rejections          []string
}

// StartProvider runs the stand-in on a free port.
func StartProvider(t testing.TB, flags ...string) Provider {
	t.Helper()
	url, _ := start(t, "python", append([]string{"-m", "tests.support.provider"}, flags...)...)
	return Provider{url}
}

// Stats fails the test if the provider has rejected a request as invalid.
func (p Provider) Stats(t testing.TB) (stats Stats) {
	t.Helper()
	response, err := http.Get(p.URL + "/stats")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&stats); err != nil || len(stats.Rejections) > 0 {
		t.Fatalf("the provider's rejections: %v, error: %v", stats.Rejections, err)
	}
	return stats
}

// start runs a program of the checkout's Python environment, and waits for its first line.
func start(t testing.TB, program string, arguments ...string) (line string, stop func()) {
	t.Helper()
	command := exec.Command(filepath.Join(Checkout(), ".venv/bin", program), arguments...)
	command.Dir, command.Stderr = Checkout(), os.Stderr
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		defer time.AfterFunc(30*time.Second, func() { command.Process.Kill() }).Stop()
		command.Process.Signal(syscall.SIGTERM)
		command.Wait()
	})
	t.Cleanup(stop)
	defer time.AfterFunc(2*time.Minute, stop).Stop()
	if line, err = bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatalf("%s did not start: %v", program, err)
	}
	return strings.TrimSpace(line), stop
}
