//go:build unix

package lifecycle_test

import (
	"syscall"
	"testing"
	"time"
)

func TestAPausedProcessBlamesNoDependencyAndStaysLive(t *testing.T) {
	c := startChild(t, "paused")
	c.await("calls are running")
	c.must(c.cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(pausedLimit + time.Second)
	c.must(c.cmd.Process.Signal(syscall.SIGCONT))
	if got := c.await("calls have timed out:"); got != " closed up" {
		t.Errorf("the circuit and the state are%s, want closed and up", got)
	}
	c.terminate()
	c.wantEnd("exit status 0")
	c.log.wantCount(t, 0, "heartbeat is stalled")
	c.log.wantCount(t, 1, "this process was paused", "dependency=slow")
	c.log.wantCount(t, 0, "dependency is down")
}
