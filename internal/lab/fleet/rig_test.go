//go:build linux && long

package fleet_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/fleet/kubelet"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const (
	replicas    = 12
	sampleEvery = 250 * time.Millisecond
)

type pod struct {
	*kubelet.Pod
	addr string // also its name
}

// A fleet is one wiring's replicas, with servers, a balancer and load of their own.
// Its methods are for the test's goroutine.
type fleet struct {
	form
	t           *testing.T
	interrupted context.Context
	wiring      wiring
	command     []string
	log         *os.File

	db          database
	broker      *faultproxy.Proxy
	flagService *flagService
	balancer    balancer
	ledger      *ledger
	endLoad     func()

	current    []pod // the twelve that are meant to serve
	faultBegan time.Time
	faultEnded time.Time
	atFault    map[pod]kubelet.Status // when it began

	mu  sync.Mutex
	all []pod // every pod so far
}

// startFleet returns when twelve replicas serve.
func startFleet(interrupted context.Context, t *testing.T, form form, program string, s scenario, w wiring) *fleet {
	f := &fleet{form: form, t: t, interrupted: interrupted, wiring: w, log: openLog(t), ledger: newLedger()}
	f.db = startDatabase(t)
	f.broker = faultproxy.Start(t, servers.NATS(t).Addr().String())
	f.flagService = &flagService{t: t, addr: servers.SteadyAddr(t)}
	f.flagService.start()
	f.command = []string{
		program, "-wiring", string(w), "-max-in-flight", strconv.Itoa(s.maxInFlight), "-database", f.db.URL(f.db.Addr()),
		"-broker", servers.URL("nats", f.broker.Addr()), "-flags", "http://" + f.flagService.addr,
	}

	f.balancer = balancer{
		Addr: servers.SteadyAddr(t), StatsAddr: servers.SteadyAddr(t), Retries: !s.noRetries,
		CheckEvery: form.checkEvery, CheckTimeout: form.rules.Readiness.Timeout,
	}
	for range 2 * replicas { // enough for one rollout
		f.balancer.Servers = append(f.balancer.Servers, servers.SteadyAddr(t))
	}
	for range replicas {
		f.current = append(f.current, f.createPod())
	}
	f.await("every replica is ready", f.everyPod(func(p pod) bool { return p.Status().Ready }))
	f.balancer.start(t)
	// A new HAProxy takes each server for up until its first check, and drops one at its first miss
	// until it has passed some.
	settled := time.Now().Add(3 * form.checkEvery)
	f.await("HAProxy has found the replicas", func() bool {
		up, _ := f.balancer.inRotation() // it may not listen yet
		return slices.Equal(up, f.balancer.Servers[:replicas]) && time.Now().After(settled)
	})
	f.startLoad(s.lanes(form))
	return f
}

// openLog returns the file for the replicas' output. A failed test shows its end.
func openLog(t *testing.T) *os.File {
	log, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	t.Cleanup(func() {
		log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the fleet's log:\n%s", text[max(0, len(text)-6000):])
		}
	})
	return log
}

// createPod starts a pod on the next free address. It is killed when the test ends.
func (f *fleet) createPod() pod {
	f.mu.Lock()
	defer f.mu.Unlock()
	addr := f.balancer.Servers[len(f.all)]
	p := pod{addr: addr, Pod: kubelet.Run(f.t.Context(), f.rules, func() (kubelet.Container, error) {
		cmd := exec.Command(f.command[0], slices.Concat(f.command[1:], []string{"-addr", addr, "-name", addr})...)
		cmd.Env, cmd.Stdout, cmd.Stderr = []string{"GOMAXPROCS=2"}, f.log, f.log
		return kubelet.Start(cmd, addr)
	})}
	f.t.Cleanup(p.Wait)
	f.all = append(f.all, p)
	return p
}

func (f *fleet) pods() []pod {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.all)
}

// startLoad runs the lanes and samples the fleet, until endLoad.
func (f *fleet) startLoad(lanes []lane) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	f.endLoad = func() { cancel(); running.Wait() }
	f.t.Cleanup(f.endLoad)
	for _, lane := range lanes {
		for range lane.clients {
			running.Go(func() { lane.drive(ctx, f.balancer.Addr, f.ledger.record) })
		}
	}
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(sampleEvery) {
			if err := f.sample(); err != nil && ctx.Err() == nil {
				f.t.Errorf("sampling the fleet: %v", err)
				return
			}
		}
	})
}

// sample counts a replica as serving if HAProxy sends it requests and it was not told to stop.
func (f *fleet) sample() error {
	var running []string
	for _, p := range f.pods() {
		if p.Status().Running {
			running = append(running, p.addr)
		}
	}
	up, err := f.balancer.inRotation()
	if err == nil {
		f.ledger.sample(slices.DeleteFunc(up, func(addr string) bool { return !slices.Contains(running, addr) }))
	}
	return err
}
