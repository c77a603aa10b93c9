//go:build linux && long

package fleet_test

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/internal/lab/fleet/kubelet"
	"github.com/readyfx/readyfx/internal/lab/fleet/report"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

var full = flag.Bool("full", false, "run the full form, and rewrite the table of docs/fleet.md and docs/images/fleet.svg")

const docs = "../../../docs"

// A wiring is a value of the replica's -wiring flag.
type wiring string

const (
	readyfx wiring = "readyfx"
	usual   wiring = "usual"
	tuned   wiring = "tuned"
)

// A form is the size of the replays.
type form struct {
	wirings                    []wiring
	rules                      kubelet.Rules
	checkEvery                 time.Duration // HAProxy's inter
	leadIn, outage             time.Duration // the least time before a fault, and of it
	deployRequests, deployRate int
	atOnce                     int // scenarios
}

var (
	// The short form shares the machine with other tests, so its probes get more time.
	shortForm = form{
		wirings: []wiring{readyfx, usual}, rules: kubelet.Example(10, 5*time.Second), checkEvery: 500 * time.Millisecond,
		deployRequests: 5_000, deployRate: 450, atOnce: 2,
		outage: 8 * time.Second, // long enough for readyfx to find a dependency Down
	}
	fullForm = form{
		wirings: []wiring{readyfx, usual, tuned}, rules: kubelet.Example(5, 2*time.Second), checkEvery: time.Second,
		deployRequests: 100_000, deployRate: 2_100, atOnce: 1,
		leadIn: 5 * time.Second, outage: 45 * time.Second,
	}
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestReplays(t *testing.T) {
	servers.Program(t, "haproxy", "haproxy", "/usr/sbin")
	servers.Program(t, "initdb", "postgresql", "/usr/lib/postgresql/*/bin")
	form, program := shortForm, servers.Build(t, "replica")
	if *full {
		form = fullForm
	}
	// An interrupt fails the tests, so that their clean-up runs.
	interrupted, release := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer release()

	results := make([]report.Scenario, len(scenarios))
	slots := make(chan struct{}, form.atOnce)
	var running sync.WaitGroup
	for i, s := range scenarios {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(s.name, func(t *testing.T) { results[i] = replay(interrupted, t, form, program, s) })
		})
	}
	running.Wait()

	partial := slices.ContainsFunc(results, func(s report.Scenario) bool { return len(s.Runs) < len(form.wirings) })
	t.Log("\n" + report.Table(results))
	if *full && !partial && !t.Failed() {
		must(t, report.Write(filepath.Join(docs, "fleet.md"), filepath.Join(docs, "images", "fleet.svg"), results))
	}
}

// replay runs a scenario on a fleet of each wiring, side by side, so that all get the same machine.
func replay(interrupted context.Context, t *testing.T, form form, program string, s scenario) report.Scenario {
	must(t, interrupted.Err())
	runs := make([]report.Run, len(form.wirings))
	var playing, running sync.WaitGroup
	playing.Add(len(form.wirings))
	for i, w := range form.wirings {
		running.Go(func() {
			played := sync.OnceFunc(playing.Done)
			defer played()
			t.Run(string(w), func(t *testing.T) {
				f := startFleet(interrupted, t, form, program, s, w)
				judge := s.play(f)
				played()
				playing.Wait() // the load goes on, so that each fleet gets as much of it
				f.pause(form.leadIn)
				f.endLoad()
				runs[i] = f.result(judge())
			})
		})
	}
	running.Wait()
	return report.Scenario{Title: s.title, Note: s.note, Runs: slices.DeleteFunc(runs, func(r report.Run) bool { return r.Wiring == "" })}
}

// result fails the test for each finding that is not what the fleet's wiring must show.
func (f *fleet) result(findings []finding) report.Run {
	run := report.Run{Wiring: string(f.wiring), Fault: f.faultEnded.Sub(f.faultBegan), Points: f.ledger.timeline(f.faultBegan)}
	for _, found := range findings {
		run.Figures = append(run.Figures, report.Figure{Name: found.name, Value: found.value})
		if met, bound := found.want[f.wiring]; bound && !met {
			f.t.Errorf("%s: %s, which is not what the %s wiring must show", found.name, found.value, f.wiring)
		}
	}
	f.t.Logf("failed requests, by cause: %v", f.ledger.tally().failures)
	return run
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
