// Package program runs an example's main as a child process of its test.
package program

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/readyfx/readyfx/examples/internal/stage"
	"github.com/readyfx/readyfx/internal/parallel"
)

const (
	asProgram = "EXAMPLE_AS_PROGRAM"
	patience  = time.Minute
)

// Main is a TestMain that runs main in the child, and the tests in the parent.
func Main(m *testing.M, main func()) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	parallel.Allow(16)
	m.Run()
}

// Servers starts servers that last as long as the test.
func Servers(t *testing.T) *stage.Stage {
	t.Helper()
	servers, err := stage.Start([]byte("{}"))
	Must(t, err)
	t.Cleanup(servers.Close)
	return servers
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Program is a child process. It is not safe for concurrent use.
type Program struct {
	// Stdout is a pipe, so the program blocks if it writes more than is read.
	Stdout *os.File

	t       *testing.T
	addr    string
	logFile string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// Start runs main with the arguments and the NAME=value settings. ADDR is a free
// loopback port, unless env sets it. The program is killed when the test ends.
func Start(t *testing.T, env []string, args ...string) *Program {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, free.Close())
	p := &Program{t: t, addr: free.Addr().String(), logFile: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}

	stderr, err := os.Create(p.logFile)
	Must(t, err)
	defer stderr.Close()
	var stdout *os.File
	p.Stdout, stdout, err = os.Pipe()
	Must(t, err)
	defer stdout.Close()
	Must(t, p.Stdout.SetReadDeadline(time.Now().Add(3*patience)))

	p.cmd = exec.CommandContext(t.Context(), os.Args[0], args...)
	// The race detector would otherwise sleep for a second at each exit.
	p.cmd.Env = append(append(os.Environ(), asProgram+"=1", "ADDR="+p.addr, "GORACE=atexit_sleep_ms=0"), env...)
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	Must(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // WantExit reads the code
	}()
	t.Cleanup(func() {
		<-p.exited
		Must(t, p.Stdout.Close())
		if strings.Contains(p.Log(), "WARNING: DATA RACE") { // A killed program has no exit code to show it.
			t.Error("the program has a data race")
		}
		if t.Failed() {
			t.Log(p.Log())
		}
	})
	return p
}

// Log returns the standard error so far.
func (p *Program) Log() string {
	text, err := os.ReadFile(p.logFile)
	Must(p.t, err)
	return string(text)
}

// Get returns an answer as in "200 OK", or the error's text if none came.
func (p *Program) Get(path string) string {
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get("http://" + p.addr + path)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return resp.Status[:len("200 ")] + strings.TrimSpace(string(body))
}

// Want checks what Get returns now.
func (p *Program) Want(path, answer string) {
	p.t.Helper()
	if got := p.Get(path); got != answer {
		p.t.Errorf("GET %s: got %q, want %q", path, got, answer)
	}
}

// Await waits until Get returns the answer.
func (p *Program) Await(path, answer string) {
	p.t.Helper()
	p.Until(path+" to answer "+answer, func() bool { return p.Get(path) == answer })
}

// AwaitLog waits until the log has the text.
func (p *Program) AwaitLog(text string) {
	p.t.Helper()
	p.Until("the log to have "+text, func() bool { return strings.Contains(p.Log(), text) })
}

// Until polls done, and ends the test if that takes a minute.
func (p *Program) Until(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Terminate sends SIGTERM.
func (p *Program) Terminate() {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
}

// SkipDrainDelay presses Ctrl-C twice, which cuts short the delay of a drain that has begun.
func (p *Program) SkipDrainDelay() {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(os.Interrupt))
	time.Sleep(100 * time.Millisecond) // Two signals at once may arrive as one.
	Must(p.t, p.cmd.Process.Signal(os.Interrupt))
}

// WantExit waits for the program to end, and checks its exit code.
func (p *Program) WantExit(code int) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("the program did not exit")
	}
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Errorf("exit code: got %d, want %d", got, code)
	}
}
