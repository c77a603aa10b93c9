package servers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

const processTimeout = time.Minute

// A Process is a child that is killed when its test ends, or when the test binary dies.
// A failed test shows the end of its output.
type Process struct {
	tb     testing.TB
	name   string
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // It is the error of the exit.
}

// Start starts cmd, and keeps its output.
func Start(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, name: filepath.Base(cmd.Path), cmd: cmd, log: filepath.Join(sharedDir(tb, "readyfx-log"), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		tb.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		tb.Fatalf("starting %s: %v", p.name, err)
	}
	go func() {
		defer close(p.exited)
		p.err = cmd.Wait()
	}()
	tb.Cleanup(func() {
		_ = p.Stop(os.Kill) // A test that cares has stopped it already.
		if text := p.Output(); tb.Failed() {
			tb.Logf("the end of the output of %s:\n%s", p.name, text[max(0, len(text)-4000):])
		}
	})
	return p
}

// Output returns all that the process has written so far.
func (p *Process) Output() string {
	p.tb.Helper()
	text, err := os.ReadFile(p.log)
	if err != nil {
		p.tb.Fatal(err)
	}
	return string(text)
}

// Await waits until the output matches pattern, and returns the submatches.
func (p *Process) Await(pattern string) []string {
	p.tb.Helper()
	want, deadline := regexp.MustCompile(pattern), time.After(processTimeout)
	for exited := false; ; {
		if match := want.FindStringSubmatch(p.Output()); match != nil {
			return match
		}
		if exited {
			p.tb.Fatalf("%s exited before it wrote %q (error: %v)", p.name, pattern, p.err)
		}
		select {
		case <-p.exited:
			exited = true
		case <-deadline:
			p.tb.Fatalf("%s did not write %q within %v", p.name, pattern, processTimeout)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop sends a signal and waits for the exit. It returns nil if the exit code is 0.
func (p *Process) Stop(signal os.Signal) error {
	_ = p.cmd.Process.Signal(signal) // It may have exited already.
	select {
	case <-p.exited:
		if p.err != nil {
			return fmt.Errorf("%s: %w", p.name, p.err)
		}
		return nil
	case <-time.After(processTimeout):
		return fmt.Errorf("%s did not exit within %v of the signal %q", p.name, processTimeout, signal)
	}
}
