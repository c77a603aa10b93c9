//go:build unix

package lifecycle_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// child is this test binary, running childMain.
type child struct {
	*testing.T
	cmd   *exec.Cmd
	stdin io.Closer
	lines *bufio.Scanner
	log   journal
}

func startChild(t *testing.T, scene string) *child {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	c := &child{T: t, cmd: exec.CommandContext(ctx, os.Args[0])}
	c.cmd.Env = append(os.Environ(), childSceneVariable+"="+scene, "GORACE=atexit_sleep_ms=0")
	stdout, err := c.cmd.StdoutPipe()
	c.must(err)
	c.cmd.Stderr = c.cmd.Stdout
	c.stdin, err = c.cmd.StdinPipe()
	c.must(err)
	c.lines = bufio.NewScanner(stdout)
	c.must(c.cmd.Start())
	t.Cleanup(func() { cancel(); _ = c.cmd.Wait() })
	return c
}

func (c *child) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatalf("%v\n%v", err, &c.log)
	}
}

// await returns what follows text on the next line that holds it.
func (c *child) await(text string) string {
	c.Helper()
	for c.lines.Scan() {
		c.log.add(c.lines.Text())
		if _, rest, found := strings.Cut(c.lines.Text(), text); found {
			return rest
		}
	}
	c.Fatalf("the child ended without %q:\n%v", text, &c.log)
	return ""
}

func (c *child) terminate() { c.must(c.cmd.Process.Signal(syscall.SIGTERM)) }

// terminateAgain returns once a child that drains has logged a further SIGTERM. It sends
// several, since the module begins to listen a moment after the drain does.
func (c *child) terminateAgain() {
	c.Helper()
	ctx, cancel := context.WithCancel(c.Context())
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	sending.Go(func() {
		for ctx.Err() == nil && c.cmd.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	})
	c.await("the stop goes on")
}

func (c *child) interrupt() { c.must(c.cmd.Process.Signal(os.Interrupt)) }

func (c *child) wantEnd(want string) {
	c.Helper()
	for c.lines.Scan() {
		c.log.add(c.lines.Text())
	}
	_ = c.cmd.Wait()
	if got := c.cmd.ProcessState.String(); got != want {
		c.Errorf("the child ended with %q, want %q:\n%v", got, want, &c.log)
	}
}

func (c *child) wantCleanEnd(want string) {
	c.Helper()
	c.wantEnd(want)
	c.log.wantCount(c.T, 1, "db is closed")
}

func TestSignalDuringStartCleansUp(t *testing.T) {
	t.Parallel()
	for scene, waiting := range map[string]string{"db down": "dependency=db", "hook cleans up": "hook is running"} {
		t.Run(scene, func(t *testing.T) {
			c := startChild(t, scene)
			c.await(waiting)
			c.terminate()
			c.wantCleanEnd("exit status 1")
			c.log.wantCount(t, 1, "start failed", "a signal (terminated) arrived")
			c.log.wantCount(t, 0, "draining")
			if scene == "hook cleans up" && !strings.Contains(strings.Split(c.log.String(), "db is closed")[0], "lock is released") {
				t.Errorf("the hook did not clean up before its database closed:\n%v", &c.log)
			}
		})
	}
}

func TestSecondCtrlCGivesUpOnAHookThatHangs(t *testing.T) {
	c := startChild(t, "hook hangs")
	c.await("hook is hanging")
	c.interrupt()
	c.await("received a signal")
	c.interrupt()
	c.wantCleanEnd("exit status 1")
}

func TestSignalAtReadyIsNotLost(t *testing.T) {
	t.Parallel()
	for _, scene := range []string{"short delay", "asks fx late"} {
		t.Run(scene, func(t *testing.T) {
			c := startChild(t, scene)
			c.await("service is ready")
			c.terminate()
			c.wantCleanEnd("exit status 0")
			c.log.wantCount(t, 0, "second Ctrl-C")
		})
	}
}

func TestRequestsAreServedAfterOneCtrlCAndASecondCutsTheDelay(t *testing.T) {
	t.Parallel()
	for scene, moment := range map[string]string{"at once": "service is ready", "later": "settled", "own handler": "settled"} {
		t.Run(scene, func(t *testing.T) {
			c := startChild(t, scene)
			addr, _, _ := strings.Cut(c.await("msg=listening addr="), " ")
			wantStatus := func(path string, want int) {
				client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 20 * time.Second}
				response, err := client.Get("http://" + addr + path)
				c.must(err)
				defer response.Body.Close()
				if response.StatusCode != want {
					t.Errorf("%s: got %d, want %d", path, response.StatusCode, want)
				}
			}
			c.await(moment)
			c.interrupt()
			for range 20 {
				wantStatus("/", http.StatusOK)
			}
			c.await("draining")
			wantStatus("/", http.StatusOK)
			wantStatus("/livez", http.StatusOK)
			wantStatus("/readyz", http.StatusServiceUnavailable)

			c.terminateAgain()
			wantStatus("/", http.StatusOK)

			c.interrupt()
			c.await("second Ctrl-C")
			c.wantCleanEnd("exit status 0")
		})
	}
}

func TestFirstSignalInADrainLeavesTheDelayAlone(t *testing.T) {
	c := startChild(t, "shuts itself down")
	c.await("draining")
	c.interrupt()
	c.wantCleanEnd("exit status 0")
	c.log.wantCount(t, 0, "second Ctrl-C")
}

func TestSecondSIGTERMLeavesTheDelayAlone(t *testing.T) {
	t.Parallel()
	for name, moment := range map[string]string{"at once": "service is ready", "later": "settled"} {
		t.Run(name, func(t *testing.T) {
			c := startChild(t, "long delay")
			c.await(moment)
			c.terminate()
			c.await("draining")
			c.terminateAgain()
			c.wantCleanEnd("exit status 0")
			c.log.wantCount(t, 0, "second Ctrl-C")
		})
	}
}

func TestDyingServerEndsTheProcessWithAnError(t *testing.T) {
	c := startChild(t, "server dies")
	c.await("service is ready")
	c.must(c.stdin.Close())
	c.wantCleanEnd("exit status 1")
	c.log.wantCount(t, 1, "a server died", "connection refused")
}

func TestSignalEndsAMainThatNeverAsksFx(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"service is ready", "settled"} {
		t.Run(moment, func(t *testing.T) {
			c := startChild(t, "never asks")
			c.await(moment)
			c.terminate()
			c.wantEnd("signal: terminated")
		})
	}
}
