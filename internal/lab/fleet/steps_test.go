//go:build linux && long

package fleet_test

import (
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/lab/fleet/kubelet"
)

// patience bounds each wait. It is above the longest backoff of the supervisor.
const patience = 2 * time.Minute

func (f *fleet) await(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		for _, p := range f.pods() {
			must(f.t, p.Status().Err)
		}
		switch {
		case f.interrupted.Err() != nil:
			f.t.Fatal("interrupted")
		case time.Now().After(deadline):
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f *fleet) pause(d time.Duration) {
	end := time.Now().Add(d)
	f.await("a pause is over", func() bool { return time.Now().After(end) })
}

func (f *fleet) everyPod(holds func(pod) bool) func() bool {
	return func() bool { return !slices.ContainsFunc(f.current, func(p pod) bool { return !holds(p) }) }
}

// awaitWord waits until each replica has been serving and has given the word, and returns how long that took.
func (f *fleet) awaitWord(word string) time.Duration {
	f.t.Helper()
	began := time.Now()
	f.await("every replica answers "+word, f.everyPod(func(p pod) bool {
		return f.ledger.isServing(p.addr) && f.ledger.heard(p.addr, word, began)
	}))
	return time.Since(began)
}

// beginFault shows that the fleet gives the word while all is well, and then breaks something.
func (f *fleet) beginFault(word string, fault func()) {
	f.t.Helper()
	f.pause(f.leadIn)
	f.awaitWord(word)
	f.faultBegan, f.atFault = time.Now(), f.statuses()
	fault()
}

func (f *fleet) statuses() map[pod]kubelet.Status {
	statuses := map[pod]kubelet.Status{}
	for _, p := range f.pods() {
		statuses[p] = p.Status()
	}
	return statuses
}

// restarts leaves out those before the fault, which a slow machine may cause while a fleet starts.
func (f *fleet) restarts(p pod) int { return p.Status().Restarts - f.atFault[p].Restarts }

// outlastLiveness returns when each replica has restarted, or has had enough liveness probes to.
// On a slow machine, a fixed time might not give the supervisor that chance.
func (f *fleet) outlastLiveness() {
	f.t.Helper()
	before := f.statuses()
	f.await("the supervisor has judged every replica", f.everyPod(func(p pod) bool {
		return f.restarts(p) > 0 || p.Status().LivenessProbes > before[p].LivenessProbes+f.rules.Liveness.FailureThreshold
	}))
}

// endFault mends the fault once it has lasted the form's time.
func (f *fleet) endFault(mend func()) {
	f.pause(f.outage - time.Since(f.faultBegan))
	mend()
	f.faultEnded = time.Now()
}

// A rollout replaces the replicas one by one, as a Deployment with maxSurge 1 and maxUnavailable 0 does.
type rollout struct {
	requestsPerStep int
	// mayStall gives it up at a new pod that crashes twice. Without it the rollout must end, so that
	// a crash on a slow machine does not spare one wiring the rest.
	mayStall bool
}

func (f *fleet) roll(r rollout) (replaced int) {
	f.t.Helper()
	first, retired := f.ledger.tally().sent, slices.Clone(f.current)
	for i, old := range retired {
		next := f.createPod()
		crashLooping := func() bool { return r.mayStall && f.restarts(next) >= 2 }
		f.await("a new replica serves or crashes", func() bool {
			return crashLooping() || next.Status().Ready && f.ledger.isServing(next.addr)
		})
		if crashLooping() {
			next.Delete()
			return i
		}
		old.Delete()
		f.current[i] = next
		f.await("the step's requests are sent", func() bool { return f.ledger.tally().sent >= first+(i+1)*r.requestsPerStep })
	}
	f.await("the old replicas have exited", func() bool {
		return !slices.ContainsFunc(retired, func(p pod) bool { return !p.Status().Gone })
	})
	return replicas
}

// supervision sums every pod's counts since the fault began. The slowest probe is that of the whole run.
func (f *fleet) supervision() (sum kubelet.Status) {
	for p, now := range f.statuses() {
		sum.Restarts += f.restarts(p)
		sum.Probes += now.Probes - f.atFault[p].Probes
		sum.FailedProbes += now.FailedProbes - f.atFault[p].FailedProbes
		sum.SlowestProbe = max(sum.SlowestProbe, now.SlowestProbe)
	}
	return sum
}
