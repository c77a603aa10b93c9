//go:build unix

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/examples/internal/stage"
)

// asProgram makes the test binary run main, so that it can be a child process.
const asProgram = "QUICKSTART_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func TestQuickstart(t *testing.T) {
	servers, err := stage.Start([]byte("{}"))
	must(t, err)
	defer servers.Close()
	must(t, servers.NATS.Set(stage.Silent))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	addr := freeAddr(t)
	program := exec.CommandContext(ctx, os.Args[0])
	program.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0", "ADDR="+addr, "REDIS_URL="+servers.Redis.URL(), "NATS_URL="+servers.NATS.URL())
	program.Stderr = t.Output()
	must(t, program.Start())
	defer func() {
		cancel()
		_ = program.Wait() // reaps the child if the test ended early
	}()
	await := func(what string, done func() bool) {
		t.Helper()
		for !done() {
			if ctx.Err() != nil {
				t.Fatalf("timed out waiting for %s", what)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}

	await("readiness while NATS is silent", func() bool { return status(addr, "/readyz") == http.StatusOK })
	if _, body := get(addr, "/"); body != "Welcome, visitor 1\n" {
		t.Errorf("first visit: got %q, want the pinned greeting and a count of 1", body)
	}

	subscriber, err := nats.Connect(servers.NATSServer.ClientURL())
	must(t, err)
	defer subscriber.Close()
	visits, err := subscriber.SubscribeSync("visits")
	must(t, err)
	must(t, servers.NATS.Set(stage.Healthy))
	await("an event once NATS answers", func() bool {
		get(addr, "/")
		_, err := visits.NextMsg(100 * time.Millisecond)
		return err == nil
	})

	must(t, program.Process.Signal(syscall.SIGTERM))
	await("readiness to fail", func() bool { return status(addr, "/readyz") == http.StatusServiceUnavailable })
	if got := status(addr, "/"); got != http.StatusOK {
		t.Errorf("visit during the drain: got %d, want 200", got)
	}
	// A second Ctrl-C cuts the drain delay short.
	must(t, program.Process.Signal(os.Interrupt))
	time.Sleep(100 * time.Millisecond) // Two signals at once may arrive as one.
	must(t, program.Process.Signal(os.Interrupt))
	must(t, program.Wait())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeAddr(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func status(addr, path string) int {
	code, _ := get(addr, path)
	return code
}

// get returns a zero status and the error's text if no answer came.
func get(addr, path string) (status int, body string) {
	resp, err := (&http.Client{Timeout: 10 * time.Second}).Get("http://" + addr + path)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(text)
}
