package drill

import (
	"slices"
	"testing"
	"time"

	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// shortHeartbeat is the longest limit of a heartbeat that each subtest sits out.
	// The others are left to one outage of all the dependencies.
	shortHeartbeat = 2 * time.Second
	// longestOutage is the longest limit that this outage sits out, by default.
	longestOutage = time.Minute

	remedyHeartbeat = "beat on failed rounds too, or make the Heartbeat inside Handle.Run and defer its Stop"
)

// beatTracker follows the heartbeats from one moment on.
type beatTracker struct {
	since time.Time
	first map[heartbeatKey]time.Time
}

// heartbeatKey tells apart the heartbeats of one name, as in a pool of workers.
type heartbeatKey struct {
	name string
	nth  int
}

func newBeatTracker() *beatTracker {
	return &beatTracker{since: time.Now(), first: map[heartbeatKey]time.Time{}}
}

// silent returns those that have yet to be seen to beat twice: the round of the
// first beat may have begun earlier, or may never end.
func (p *beatTracker) silent(all []status.Heartbeat) (silent []status.Heartbeat) {
	seen := map[string]int{}
	for _, h := range all {
		key := heartbeatKey{h.Name, seen[h.Name]}
		seen[h.Name]++
		if p.first[key].IsZero() && h.LastBeat.After(p.since) {
			p.first[key] = h.LastBeat
		}
		if first := p.first[key]; first.IsZero() || !h.LastBeat.After(first) {
			silent = append(silent, h)
		}
	}
	return silent
}

func (sc *scenario) heartbeats() []status.Heartbeat {
	return sc.registry.Load().Recorder().Snapshot().Heartbeats
}

func isLong(h status.Heartbeat) bool { return h.Within.Duration() > shortHeartbeat }

// checkHeartbeats keeps the dependencies Down until each heartbeat has shown that its
// loop turns, or has stalled. It cuts no limit short, since a loop that backs off
// cannot be told from one that has stopped.
func (sc *scenario) checkHeartbeats(t *testing.T) {
	t.Helper()
	outage := max(sc.drill.outage, sc.within)
	tooLong := func(h status.Heartbeat) bool { return h.Within.Duration() > outage }

	// One whose limit is longer is held to the outage if its loop is a quick one.
	healthy := newBeatTracker()
	var slow []status.Heartbeat
	until(shortHeartbeat, func() bool {
		slow = slices.DeleteFunc(healthy.silent(sc.heartbeats()), func(h status.Heartbeat) bool { return !tooLong(h) })
		return len(slow) == 0 && time.Since(healthy.since) > observeFor
	})
	unjudged := func(h status.Heartbeat) bool {
		return slices.ContainsFunc(slow, func(s status.Heartbeat) bool { return s.Name == h.Name })
	}

	wantReady, ok := sc.takeDown()
	if !ok {
		return
	}
	for down := newBeatTracker(); sc.probe(wantReady); time.Sleep(longestTick) {
		silent := slices.DeleteFunc(down.silent(sc.heartbeats()), unjudged)
		if len(silent) == 0 {
			break
		}
		if i := slices.IndexFunc(silent, func(h status.Heartbeat) bool {
			return tooLong(h) && min(time.Since(h.LastBeat), time.Since(down.since)) > outage
		}); i >= 0 {
			sc.failf("heartbeat %q, which beat often before, has not for %v%s: %s. If its loop backs off for longer, raise drill.Within",
				silent[i].Name, outage, sc.afterAsking(), remedyHeartbeat)
			return
		}
		if time.Since(down.since)/3 > outage {
			break // Heartbeats come and go under new names.
		}
	}
	for _, h := range slow {
		t.Logf("heartbeat %q is not judged, as its limit is over %v and its loop is slow: shorten it in the test", h.Name, outage)
	}
}

// afterAsking names the faulted dependencies that the service has asked for,
// if there is a choice.
func (sc *scenario) afterAsking() string {
	if len(sc.faulted) < 2 {
		return ""
	}
	return sc.clause(", after asking in vain for ", slices.DeleteFunc(sc.askedFor(), func(name string) bool {
		return sc.registry.Load().Find(name).State() == watch.Up
	}))
}
