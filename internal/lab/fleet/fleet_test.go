//go:build linux && long

package fleet_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/fleet/flagservice"
	"github.com/readyfx/readyfx/internal/lab/fleet/load"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

const (
	replicas = 4
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fleet is one wiring's replicas, with servers, a balancer and load of their own. Its methods are
// for the test's goroutine.
type fleet struct {
	t       *testing.T
	wiring  string
	command []string
	log     *os.File

	db       *servers.PostgresServer
	broker   *faultproxy.Proxy
	flags    flagservice.Service
	balancer balancer
	load     *load.Run

	current, all  []*pod // The current ones are meant to serve.
	supervisors   sync.WaitGroup
	serving       []string // It is as await last saw it.
	fewestServing int
}

// startFleet returns when every replica serves.
func startFleet(t *testing.T, program, wiring string, s scenario) *fleet {
	f := &fleet{t: t, wiring: wiring, log: openLog(t), db: servers.Postgres(t), flags: flagservice.Service{Addr: servers.SteadyAddr(t)}}
	f.onDatabase(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "create table orders (item text)")
		return err
	})
	f.broker = faultproxy.Start(t, servers.NATS(t).Addr().String())
	must(t, f.flags.Start())
	t.Cleanup(f.flags.Stop)
	f.command = []string{
		program, "-wiring", wiring, "-database", f.db.URL(f.db.Addr()),
		"-broker", servers.URL("nats", f.broker.Addr()), "-flags", "http://" + f.flags.Addr,
	}

	f.balancer = balancer{Addr: servers.SteadyAddr(t), StatsAddr: servers.SteadyAddr(t), Retries: !s.noRetries}
	for range 2 * replicas { // One rollout needs as many again.
		f.balancer.Servers = append(f.balancer.Servers, servers.SteadyAddr(t))
	}
	t.Cleanup(f.supervisors.Wait)
	for range replicas {
		f.current = append(f.current, f.createPod())
	}
	f.await("every replica is live", f.everyPod(func(p *pod) bool { return p.probes.Load() > 0 }))
	f.balancer.start(t)
	// A new HAProxy takes each server for up until its first check, and drops one at its first miss
	// until it has passed some.
	settled := time.Now().Add(3 * checkEvery)
	f.await("HAProxy has found the replicas", func() bool {
		up, _ := f.balancer.inRotation() // It may not listen yet.
		return slices.Equal(up, f.balancer.Servers[:replicas]) && time.Now().After(settled)
	})
	f.load = load.Start(t.Context(), f.balancer.Addr, s.lanes...)
	t.Cleanup(func() { f.load.Stop() })
	f.awaitWord("announced")
	// A slow machine may have caused these while the fleet started.
	f.fewestServing = replicas
	for _, p := range f.current {
		p.restarts.Store(0)
		p.failedProbes.Store(0)
	}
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

func (f *fleet) onDatabase(use func(context.Context, *pgx.Conn) error) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, f.db.URL(f.db.Addr()))
	must(f.t, err)
	defer conn.Close(ctx)
	must(f.t, use(ctx, conn))
}

// createPod starts a pod on the next free address. It is killed when the test ends.
func (f *fleet) createPod() *pod {
	ctx, cancel := context.WithCancel(f.t.Context())
	p := &pod{addr: f.balancer.Servers[len(f.all)], delete: cancel}
	f.all = append(f.all, p)
	f.supervisors.Go(func() {
		if err := p.supervise(ctx, func() *exec.Cmd {
			cmd := exec.CommandContext(f.t.Context(), f.command[0], slices.Concat(f.command[1:], []string{"-addr", p.addr, "-name", p.addr})...)
			cmd.Env, cmd.Stdout, cmd.Stderr = []string{"GOMAXPROCS=2"}, f.log, f.log
			return cmd
		}); err != nil && ctx.Err() == nil {
			f.t.Errorf("starting a replica: %v", err)
		}
	})
	return p
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
