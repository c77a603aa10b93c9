package kubelet

import (
	"context"
	"sync"
	"syscall"
	"time"
)

// A Container is one run of a pod's program.
type Container interface {
	// Probe reports whether a GET of path passed before ctx ended.
	Probe(ctx context.Context, path string) bool
	Signal(syscall.Signal)
	Exited() <-chan struct{}
}

// Status is what the supervisor knows of a pod.
type Status struct {
	Running  bool // The pod has a container that was not told to stop.
	Ready    bool
	Gone     bool  // The pod was deleted, and its container has exited.
	Err      error // It says why the program could not be run. The pod is then Gone.
	Restarts int   // It counts the containers replaced after an exit or a failed probe.

	// These count the probes that follow the startup probe's success.
	Probes, FailedProbes, LivenessProbes int
	SlowestProbe                         time.Duration
}

// A Pod keeps a container running. It is safe for concurrent use.
type Pod struct {
	rules  Rules
	start  func() (Container, error)
	delete context.CancelFunc
	killed <-chan struct{}
	gone   chan struct{}

	mu     sync.Mutex
	status Status
}

// Run supervises the containers that start returns. When ctx ends, the container is killed with no grace.
func Run(ctx context.Context, rules Rules, start func() (Container, error)) *Pod {
	p := &Pod{rules: rules, start: start, killed: ctx.Done(), gone: make(chan struct{})}
	ctx, p.delete = context.WithCancel(ctx)
	go func() {
		defer close(p.gone)
		err := p.keepRunning(ctx)
		p.update(func(s *Status) { s.Gone, s.Err = true, err })
	}()
	return p
}

// Delete begins a graceful termination, and does not wait for it.
func (p *Pod) Delete() { p.delete() }

// Wait returns when the pod is Gone.
func (p *Pod) Wait() { <-p.gone }

// Status returns the present status.
func (p *Pod) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

func (p *Pod) update(change func(*Status)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.status)
}

func (p *Pod) keepRunning(ctx context.Context) error {
	for backoff := time.Duration(0); ctx.Err() == nil; {
		began := time.Now()
		container, err := p.start()
		if err != nil {
			return err
		}
		p.update(func(s *Status) { s.Running = true })
		p.watch(ctx, container)
		p.update(func(s *Status) {
			s.Running, s.Ready = false, false
			if ctx.Err() == nil {
				s.Restarts++
			}
		})
		p.terminate(container)

		if time.Since(began) >= p.rules.BackoffReset {
			backoff = 0
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
		}
		backoff = min(max(2*backoff, p.rules.Backoff), p.rules.MaxBackoff)
	}
	return nil
}

// watch returns when the container exits, fails its startup or liveness probe, or is deleted.
func (p *Pod) watch(ctx context.Context, container Container) {
	ctx, end := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer end()
	watchers.Go(func() {
		select {
		case <-container.Exited():
			end()
		case <-ctx.Done():
		}
	})

	started := false
	for result := range results(ctx, container, p.rules.Startup) {
		if started = result.passed; started || result.overThreshold {
			break
		}
	}
	if !started {
		return
	}
	watchers.Go(func() {
		for result := range results(ctx, container, p.rules.Readiness) {
			p.update(func(s *Status) {
				s.count(result)
				s.Ready = result.passed || s.Ready && !result.overThreshold
			})
		}
	})
	for result := range results(ctx, container, p.rules.Liveness) {
		p.update(func(s *Status) {
			s.count(result)
			s.LivenessProbes++
		})
		if result.overThreshold {
			return
		}
	}
}

func (s *Status) count(r result) {
	s.Probes++
	s.SlowestProbe = max(s.SlowestProbe, r.took)
	if !r.passed {
		s.FailedProbes++
	}
}

func (p *Pod) terminate(container Container) {
	container.Signal(syscall.SIGTERM)
	select {
	case <-container.Exited():
		return
	case <-time.After(p.rules.GracePeriod):
	case <-p.killed:
	}
	container.Signal(syscall.SIGKILL)
	<-container.Exited()
}
