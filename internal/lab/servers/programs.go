package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of a program on PATH, or in a folder that matches one
// of the patterns. Without it the test is skipped, or fails if
// READYFX_LAB_REQUIRE is set, as it is in CI.
func Program(tb testing.TB, name, debianPackage string, patterns ...string) string {
	tb.Helper()
	return find(tb, name, "on Debian, apt-get install "+debianPackage, patterns...)
}

func find(tb testing.TB, name, howToInstall string, patterns ...string) string {
	tb.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(filepath.Join(pattern, name)); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	giveUp := tb.Skipf
	if os.Getenv("READYFX_LAB_REQUIRE") != "" {
		giveUp = tb.Fatalf
	}
	giveUp("%s is not installed: %s", name, howToInstall)
	return ""
}

// Build compiles the command in dir, and returns its path. It leaves the race detector out, which
// would slow each process. The test cache does not see those sources change: run with -count=1.
func Build(tb testing.TB, dir string) string {
	tb.Helper()
	program := filepath.Join(tb.TempDir(), filepath.Base(dir))
	build := exec.CommandContext(tb.Context(), "go", "build", "-race=false", "-buildvcs=false", "-o", program)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("building %s: %v\n%s", dir, err, output)
	}
	return program
}

// HAProxy starts HAProxy on a configuration file, which may read the name=value pairs of env.
// A warning about the file ends it. It may not listen yet on return.
func HAProxy(tb testing.TB, config string, env ...string) *Process {
	tb.Helper()
	cmd := exec.Command(Program(tb, "haproxy", "haproxy", "/usr/sbin"), "-db", "-dW", "-f", config)
	cmd.Env = append([]string{}, env...) // A nil Env would pass on the test's own.
	return Start(tb, cmd)
}
