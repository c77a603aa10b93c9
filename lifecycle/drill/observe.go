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
func (tr *trial) observe(wantReady bool) bool {
	pulse := newPulse()
	until(2*shortHeartbeat+observeFor, func() bool {
		silent := slices.DeleteFunc(pulse.silent(tr.heartbeats()), isLong)
		return !tr.probe(wantReady) || len(silent) == 0 && time.Since(pulse.since) > observeFor
	})
	return !tr.failed()
}

// probe reports whether the probes answer as they should.
func (tr *trial) probe(wantReady bool) bool {
	switch {
	case !tr.service.Live():
		tr.failf("liveness failed (%s)%s, which would restart every replica: %s",
			strings.Join(tr.registry.Load().Recorder().Snapshot().NotLive, "; "), tr.afterAsking(), remedyHeartbeat)
	case wantReady && !tr.service.Ready():
		tr.failf("readiness failed (%s), which would empty the load balancer: keep Service.Hold apart from dependencies, or declare deps.FailsReadiness", tr.notReady())
	case !wantReady && tr.service.Ready():
		tr.failf("the service is still ready, though the dependency is declared deps.FailsReadiness: do not mend it in a Check")
	default:
		return true
	}
	return false
}
