package fitcontext

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"fitcontext.local/client/internal/testbed"
)

// The README's first program is installed and run by its first commands, in a new module outside the checkout.
func TestReadme(t *testing.T) {
	readme, project := must(os.ReadFile("README.md")), t.TempDir()
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(readme)[1])
	}
	program := strings.Replace(block("go"), "127.0.0.1:50051", testbed.StartServer(t).Target, 1)
	check(t, os.WriteFile(filepath.Join(project, "main.go"), []byte(program), 0o600))

	var complaints strings.Builder
	shell := exec.Command("sh", "-ec", block("sh"))
	shell.Dir, shell.Stderr = project, &complaints
	shell.Env = append(shell.Environ(), "CLONE="+testbed.Checkout())
	output, err := shell.Output()
	if err != nil {
		t.Fatal(err, complaints.String())
	}
	equal(t, string(output), block("text"))
}

// The other code needs an SDK, so it is taken from an example, which the tests of the examples run.
func TestReadmeQuotesTheExample(t *testing.T) {
	example := string(must(os.ReadFile(filepath.Join(testbed.Checkout(), "examples/go/openai/main.go"))))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(must(os.ReadFile("README.md")), -1)
	equal(t, len(blocks), 2)
	if quoted := string(blocks[1][1]); !strings.Contains(strings.ReplaceAll(example, "\t", ""), quoted) {
		t.Fatalf("the example does not have:\n%s", quoted)
	}
}
