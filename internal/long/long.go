// Package long keeps slow tests out of an ordinary go test. They run with the build tag
// long, as they do in CI.
//
// A test file that is slow throughout carries the tag itself, which also saves linking it.
package long

import "testing"

// Test skips the calling test, and says how to run it, unless the long tests were asked for.
func Test(tb testing.TB) {
	tb.Helper()
	if !Enabled() {
		tb.Skip("this is a long test: run it with go test -tags long")
	}
}
