//go:build long

package install

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// commandTimeout allows for a build on a cold cache and a busy machine.
const commandTimeout = 8 * time.Minute

// A shell is a folder and an environment to run commands in.
type shell struct {
	dir string
	env []string
}

func (s shell) in(dir string) shell { return shell{dir, s.env} }

func (s shell) with(env ...string) shell { return shell{s.dir, slices.Concat(s.env, env)} }

func (s shell) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, append(slices.Clone(s.env), "PWD="+s.dir), 10*time.Second
	return cmd
}

// run returns the standard output of a command that must succeed.
func (s shell) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	return s.wantExit(t, 0, name, args...)
}

func (s shell) wantExit(t *testing.T, want int, name string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandTimeout)
	defer cancel()
	cmd := s.command(ctx, name, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%s: got %v, want exit code %d\n%s%s", cmd, err, want, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// newService returns a shell in a new module that has the named files of the folder from.
func (s shell) newService(t *testing.T, from string, names ...string) shell {
	t.Helper()
	s.dir = filepath.Join(t.TempDir(), "service")
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(from, name))
		must(t, err)
		write(t, filepath.Join(s.dir, name), string(content))
	}
	s.run(t, "go", "mod", "init", "example.test/service")
	return s
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
