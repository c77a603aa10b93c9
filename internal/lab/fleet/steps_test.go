//go:build linux && long

package fleet_test

import (
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/load"
)

// await also counts the replicas that serve: those that HAProxy has up, and that were not told to stop.
func (f *fleet) await(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); {
		if time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(100 * time.Millisecond)
		if up, err := f.balancer.inRotation(); err == nil {
			f.serving = slices.DeleteFunc(up, func(addr string) bool {
				return !slices.ContainsFunc(f.all, func(p *pod) bool { return p.addr == addr && p.running.Load() })
			})
			f.fewestServing = min(f.fewestServing, len(f.serving))
		}
	}
}

func (f *fleet) everyPod(holds func(*pod) bool) func() bool {
	return func() bool { return !slices.ContainsFunc(f.current, func(p *pod) bool { return !holds(p) }) }
}

// awaitWord waits until each replica serves and has answered with the word.
func (f *fleet) awaitWord(word string) {
	f.t.Helper()
	began := f.load.Elapsed()
	f.await("every replica answers "+word, f.everyPod(func(p *pod) bool {
		return slices.Contains(f.serving, p.addr) && slices.ContainsFunc(f.load.Log(), func(a load.Answer) bool {
			return a.At > began && a.Replica == p.addr && a.Word == word
		})
	}))
}

// outlastLiveness returns when each replica has restarted, or has had more than enough probes to.
// On a slow machine, a fixed time might not give the supervisor that chance.
func (f *fleet) outlastLiveness() {
	f.t.Helper()
	enough := map[*pod]int64{}
	for _, p := range f.current {
		enough[p] = p.probes.Load() + probeFailures + 2
	}
	f.await("the supervisor has judged every replica", f.everyPod(func(p *pod) bool {
		return p.restarts.Load() > 0 || p.probes.Load() >= enough[p]
	}))
}

// roll replaces the replicas one by one, as a Deployment with maxSurge 1 and maxUnavailable 0 does.
// If mayStall is set, it gives up at a new pod that crashes twice.
func (f *fleet) roll(mayStall bool) (replaced int) {
	f.t.Helper()
	retired := slices.Clone(f.current)
	for i, old := range retired {
		next := f.createPod()
		crashLooping := func() bool { return mayStall && next.restarts.Load() >= 2 }
		f.await("a new replica serves or crashes", func() bool { return crashLooping() || slices.Contains(f.serving, next.addr) })
		if crashLooping() {
			next.delete()
			return i
		}
		old.delete()
		f.current[i] = next
	}
	f.await("the old replicas have exited", func() bool {
		return !slices.ContainsFunc(retired, func(p *pod) bool { return !p.gone.Load() })
	})
	return replicas
}

// supervision sums every pod's counts.
func (f *fleet) supervision() (restarts, failedProbes int64) {
	for _, p := range f.all {
		restarts += p.restarts.Load()
		failedProbes += p.failedProbes.Load()
	}
	return restarts, failedProbes
}
