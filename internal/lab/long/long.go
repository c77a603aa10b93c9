// Package long keeps slow tests out of an ordinary go test. They run when
// READYFX_LONG=1 is set, as it is in CI.
package long

import (
	"os"
	"testing"
)

// Enabled reports whether the long tests were asked for.
func Enabled() bool { return os.Getenv("READYFX_LONG") == "1" }

// Test skips the calling test, and says how to run it, unless the long tests were asked for.
func Test(tb testing.TB) {
	tb.Helper()
	if !Enabled() {
		tb.Skip("this is a long test: set READYFX_LONG=1 to run it")
	}
}
