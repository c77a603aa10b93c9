//go:build long

// Package soak flaps real servers under a service that has seven drivers and a flag
// provider and takes traffic, and holds its memory, goroutines and sockets flat.
//
// In each round, every server is refused, frozen, failed over, cut in mid-reply or
// switched off for 600ms, under up to 160 requests a second. Probes must stay 200,
// every route must recover, and no flag may fall to its call site's default.
//
// The process is sampled after each round, proxies and embedded servers included. The
// lowest sample of the last third may exceed that of the first by an allowance. No
// goroutine or proxied socket may be left after the stop.
package soak

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/lab/conformance"
)

var (
	length = flag.Duration("soak.for", 5*time.Second, "how long the dependencies flap")
	seed   = flag.Uint64("soak.seed", 1, "seed of the order of faults")
)

const (
	// outage is long enough for a check to time out.
	outage = 600 * time.Millisecond
	// fewestRounds gives each third of the run three samples.
	fewestRounds = 9
	// extraRounds follow while a gauge is high: a pool shrinks again, and a leak does not.
	extraRounds = 15
)

func TestMain(m *testing.M) { conformance.Main(m) }

func TestUsageStaysFlatWhileDependenciesFlap(t *testing.T) {
	backends := startBackends(t)
	s := startService(t, backends)
	s.awaitHealth()

	random, gauges := rand.New(rand.NewPCG(*seed, 0)), newGauges(t)
	began, rounds := time.Now(), 0
	for ; (time.Since(began) < *length || rounds < fewestRounds) && !t.Failed(); rounds++ {
		s.flap(backends, random, gauges)
	}
	for last := rounds + extraRounds; rounds < last && !t.Failed() && slices.ContainsFunc(gauges, (*gauge).grew); rounds++ {
		s.flap(backends, random, gauges)
	}
	if t.Failed() {
		return
	}

	t.Logf("%v: %d rounds, %d faults, %d returns from Down or Off, %d requests",
		time.Since(began).Round(time.Second), rounds, rounds*len(backends), s.recoveries.Load(), s.requests.Load())
	if got := int(s.recoveries.Load()); got < rounds {
		t.Errorf("only %d dependencies went away and came back in %d rounds: the faults miss the service", got, rounds)
	}
	for _, g := range gauges {
		g.wantFlat(t)
	}
}

// flap is one round: every backend fails and comes back, and then each gauge is read.
func (s *service) flap(backends []backend, random *rand.Rand, gauges []*gauge) {
	for _, b := range backends {
		s.breakSomehow(b, random)
	}
	time.Sleep(outage)
	for _, b := range backends {
		s.mend(b)
	}
	s.awaitHealth()
	for _, g := range gauges {
		g.samples = append(g.samples, g.read())
	}
}

func (s *service) breakSomehow(b backend, random *rand.Rand) {
	faults := []func(){b.proxy.Refuse, b.proxy.Freeze, b.proxy.FailOver, b.proxy.CutNextReply}
	if !b.critical {
		faults = append(faults, func() { conformance.Must(s.t, s.registry.Switch(b.name, false)) })
	}
	faults[random.IntN(len(faults))]()
}

func (s *service) mend(b backend) {
	b.proxy.Restore()
	if !b.critical {
		conformance.Must(s.t, s.registry.Switch(b.name, true))
	}
}
