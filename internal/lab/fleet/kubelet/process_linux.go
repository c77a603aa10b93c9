package kubelet

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"syscall"
)

// Like the kubelet's, each probe has a connection of its own, and takes no proxy.
var prober = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

type process struct {
	process *os.Process
	addr    string
	exited  chan struct{}
}

// Start runs cmd as a container that is probed at addr. The kernel kills it if this process dies.
func Start(cmd *exec.Cmd, addr string) (Container, error) {
	// Where the kernel shares the CPU by session, this gives it a share of its own, as a container has.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{process: cmd.Process, addr: addr, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // restartPolicy Always ignores the exit code.
	}()
	return p, nil
}

func (p *process) Probe(ctx context.Context, path string) bool {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.addr+path, nil)
	if err != nil {
		return false
	}
	resp, err := prober.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode >= http.StatusOK && resp.StatusCode < http.StatusBadRequest
}

func (p *process) Signal(signal syscall.Signal) { _ = p.process.Signal(signal) } // It may have exited.

func (p *process) Exited() <-chan struct{} { return p.exited }
