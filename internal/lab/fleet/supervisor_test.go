//go:build linux && long

package fleet_test

import (
	"context"
	"net/http"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

// These are the manifest's liveness settings on a clock that runs ten times as fast. The timeout is
// longer, since the test shares its machine.
const (
	probeEvery    = time.Second
	probeTimeout  = 5 * time.Second
	probeFailures = 6
	restartPause  = 250 * time.Millisecond
)

var prober = &http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

// A pod keeps a replica's process running, as the kubelet does: it replaces one that exits or fails
// its liveness probe. Readiness is HAProxy's to judge.
type pod struct {
	addr   string // It is also the replica's name.
	delete func() // It sends SIGTERM, and does not wait.

	running, gone                  atomic.Bool
	restarts, probes, failedProbes atomic.Int64
}

// supervise returns when ctx has ended and the process has exited.
func (p *pod) supervise(ctx context.Context, command func() *exec.Cmd) error {
	defer p.gone.Store(true)
	for ctx.Err() == nil {
		cmd := command()
		// Where the kernel shares the CPU by session, this gives it a share of its own, as a container has.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
		if err := cmd.Start(); err != nil {
			return err
		}
		exited := make(chan struct{})
		go func() {
			defer close(exited)
			_ = cmd.Wait() // Every exit leads to a restart.
		}()
		p.running.Store(true)
		p.watch(ctx, exited)
		p.running.Store(false)
		if ctx.Err() == nil {
			p.restarts.Add(1)
		}
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have exited.
		<-exited                                // fx's stop timeout bounds this.
		time.Sleep(restartPause)
	}
	return nil
}

// watch returns when the process has exited or failed its probe, or ctx has ended.
func (p *pod) watch(ctx context.Context, exited <-chan struct{}) {
	for started, failures := false, 0; failures < probeFailures; {
		select {
		case <-time.After(probeEvery):
		case <-exited:
			return
		case <-ctx.Done():
			return
		}
		live := p.live()
		if started = started || live; !started {
			continue
		}
		p.probes.Add(1)
		if failures++; live {
			failures = 0
		} else {
			p.failedProbes.Add(1)
		}
	}
}

func (p *pod) live() bool {
	resp, err := prober.Get("http://" + p.addr + "/livez")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
