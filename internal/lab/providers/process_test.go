//go:build long

package providers

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// childVar marks a process that runs one row.
const childVar = "READYFX_LAB_PROVIDER_ROW"

// Each row counts flagdLeak itself.
func TestMain(m *testing.M) { conformance.Main(m, goleak.IgnoreTopFunction(flagdLeak)) }

// inOwnProcess runs a test in a copy of this program. That ties each leak to its
// row, and keeps instances of flagd, whose Init writes a global, from racing.
func inOwnProcess(t *testing.T, test func()) {
	if os.Getenv(childVar) != "" {
		test()
		return
	}
	self, err := os.Executable()
	conformance.Must(t, err)
	only := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), self, "-test.run="+only, "-test.v", "-test.timeout=3m")
	// flagd's variables could send it to a server that is not the test's.
	child.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FLAGD_") })
	// The race detector would otherwise sleep for a second at the exit.
	child.Env = append(child.Env, childVar+"=1", "GORACE=atexit_sleep_ms=0")
	output, err := child.CombinedOutput()

	var measured []string
	for line := range strings.Lines(string(output)) {
		if _, figure, ok := strings.Cut(line, "measured: "); ok {
			measured = append(measured, strings.TrimSpace(figure))
		}
	}
	if err != nil || len(measured) == 0 {
		t.Fatalf("the row failed or did not run: %v\n%s", err, output)
	}
	t.Log(strings.Join(measured, "; "))
}
