package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// auditPatience covers building flagaudit, the first time.
const auditPatience = 5 * time.Minute

// scratchPath is the copy of the pin file, which is shown by its name alone.
var scratchPath = regexp.MustCompile(`[^\s(]*pins-copy\.json`)

func pinsDrift(ctx context.Context, s *environment) error {
	_, source, _, _ := runtime.Caller(0)
	service := filepath.Join(filepath.Dir(source), "..", "orders")
	committed, err := os.ReadFile(filepath.Join(service, "pins.json"))
	if err != nil {
		return fmt.Errorf("the audit reads the service's source, so run the demo from a clone: %w", err)
	}
	scratch, err := os.MkdirTemp("", "readyfx-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	pins := filepath.Join(scratch, "pins-copy.json")
	if err := os.WriteFile(pins, committed, 0o600); err != nil {
		return err
	}

	if err := s.FlagServer.SetVariant("max-quantity", "retail"); err != nil {
		return err
	}
	s.note(world, "an operator lowers max-quantity to 10 in production; its pin still says 100")
	s.note(world, "to leave your clone as it is, this works on a copy of the pin file, and the last check warns of that")
	for _, step := range []struct {
		command string
		exit    int
		says    string
	}{
		{"check", 1, "1 of 2 flags change behaviour"},
		{"pin", 0, "max-quantity"},
		{"check", 0, "0 of 2 flags change behaviour"},
	} {
		output, exit, err := flagaudit(ctx, service, step.command, "--production", s.Flags.URL()+"/ofrep/v1/evaluate/flags", "--pins", pins, ".")
		if err != nil {
			return err
		}
		s.expect(exit == step.exit && strings.Contains(output, step.says), withReadyfx, "flagaudit %s exits %d:", step.command, exit)
		for line := range strings.Lines(scratchPath.ReplaceAllString(output, "pins-copy.json")) {
			if strings.TrimSpace(line) != "" {
				s.note(quoted, "%s", line)
			}
		}
	}
	return nil
}

// flagaudit runs the command in dir, as that service's CI would.
func flagaudit(ctx context.Context, dir string, args ...string) (output string, exit int, err error) {
	ctx, cancel := context.WithTimeout(ctx, auditPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "go", append([]string{"tool", "flagaudit"}, args...)...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	printed, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return "", 0, fmt.Errorf("run go tool flagaudit: %w", err)
	}
	return string(printed), cmd.ProcessState.ExitCode(), nil
}
