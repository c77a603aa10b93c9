//go:build unix && long

// Package adopting_test runs the examples that need a server which Go alone cannot supply.
package adopting_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

const patience = time.Minute

func TestGormMigratesOnceTheDatabaseIsUp(t *testing.T) {
	postgres := servers.Postgres(t)
	dsn := postgres.URL(postgres.Addr())
	binary := servers.Build(t, "../../../examples/adopting/gorm")

	postgres.Stop()
	first := start(t, binary, dsn)
	first.await("dependency is down dependency=db")
	postgres.Start()
	first.wantNote("one", `{"id":1,"text":"one"}`)
	first.stop()

	second := start(t, binary, dsn)
	second.wantNote("two", `{"id":2,"text":"two"}`)
	second.stop()

	const wrongPassword = "n0t-the-passw0rd"
	third := start(t, binary, strings.Replace(dsn, servers.Password, wrongPassword, 1))
	third.wantExit(1)
	third.await(`critical dependency "db" \(main.go:\d+\) is misconfigured`)
	if strings.Contains(third.log(), wrongPassword) {
		t.Error("the log has the password")
	}
}

type program struct {
	t       *testing.T
	cmd     *exec.Cmd
	logFile string
}

func start(t *testing.T, binary, dsn string) *program {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	p := &program{t: t, cmd: exec.CommandContext(ctx, binary), logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logFile)
	must(t, err)
	defer log.Close()
	p.cmd.Env = append(os.Environ(), "ADDR=127.0.0.1:0", "DATABASE_URL="+dsn)
	p.cmd.Stdout, p.cmd.Stderr = log, log
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait() // reaps the child if the test ended early
		if t.Failed() {
			t.Log(p.log())
		}
	})
	must(t, p.cmd.Start())
	return p
}

func (p *program) log() string {
	text, err := os.ReadFile(p.logFile)
	must(p.t, err)
	return string(text)
}

// await returns the pattern's submatches, once the log has it.
func (p *program) await(pattern string) []string {
	p.t.Helper()
	want := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if match := want.FindStringSubmatch(p.log()); match != nil {
			return match
		}
	}
	p.t.Fatalf("the log never had %q", pattern)
	return nil
}

func (p *program) wantNote(text, want string) {
	p.t.Helper()
	p.await("service is ready")
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.PostForm("http://"+p.await(`listening addr=(\S+)`)[1]+"/notes", url.Values{"text": {text}})
	must(p.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(p.t, err)
	if got := strings.TrimSpace(string(body)); got != want {
		p.t.Errorf("new note: got %s, want %s", got, want)
	}
}

// stop presses Ctrl-C twice, to cut the drain delay short.
func (p *program) stop() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(os.Interrupt))
	p.await("draining: readiness fails")
	must(p.t, p.cmd.Process.Signal(os.Interrupt))
	p.wantExit(0)
	p.await("dependency is stopped dependency=db")
}

func (p *program) wantExit(code int) {
	p.t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != code {
		p.t.Errorf("exit: got %v, want code %d", err, code)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
