package drill

import (
	"slices"
	"strings"
	"time"
)

// observeFor lets the service react to a fault.
const observeFor = 50 * time.Millisecond

// observe watches the probes until the service has had time to react, and each
// short heartbeat has shown that its loop still turns.
func (sc *scenario) observe(wantReady bool) bool {
	beats := newBeatTracker()
	until(2*shortHeartbeat+observeFor, func() bool {
		silent := slices.DeleteFunc(beats.silent(sc.heartbeats()), isLong)
		return !sc.probe(wantReady) || len(silent) == 0 && time.Since(beats.since) > observeFor
	})
	return !sc.failed()
}

// probe reports whether the probes answer as they should.
func (sc *scenario) probe(wantReady bool) bool {
	switch {
	case !sc.service.Live():
		sc.failf("liveness failed (%s)%s, which would restart every replica: %s",
			strings.Join(sc.registry.Load().Recorder().Snapshot().NotLive, "; "), sc.afterAsking(), remedyHeartbeat)
	case wantReady && !sc.service.Ready():
		sc.failf("readiness failed (%s), which would empty the load balancer: keep Service.Hold apart from dependencies, or declare deps.FailsReadiness", sc.notReady())
	case !wantReady && sc.service.Ready():
		sc.failf("the service is still ready, though the dependency is declared deps.FailsReadiness: do not mend it in a Check")
	default:
		return true
	}
	return false
}
