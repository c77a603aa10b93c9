package properties

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

// grace is what the library gives a cancelled call to return, and the drain to notice.
const grace = 15 * ms

// tail is the most of its timeout that a stop may keep back for its later steps.
const tail = 1400 * ms

// endOfDelay is until when a balancer may still send requests.
func (w *world) endOfDelay() time.Time {
	if !w.sawReady || w.cancelled {
		return w.stopBegan
	}
	return w.stopBegan.Add(max(w.DrainDelay, 0))
}

// hasTime reports whether it is too early for a stop or a rollback to cut anything short.
func (w *world) hasTime() bool {
	switch {
	case w.cancelled || w.built.IsZero():
		return false
	case w.serving():
		return true
	}
	return time.Now().Before(w.cutoff())
}

// cutoff is the end of the time that is promised to the work of a stop or a rollback.
func (w *world) cutoff() time.Time {
	deadline := w.built.Add(w.StartTimeout)
	if byStop := w.stopBegan.Add(w.StopTimeout); w.served() || !w.stopBegan.IsZero() && byStop.Before(deadline) {
		deadline = byStop
	}
	if byDefault := w.drained.Add(fx.DefaultTimeout); !w.served() && !w.drained.IsZero() && byDefault.Before(deadline) {
		deadline = byDefault
	}
	return deadline.Add(-tail)
}

// wantUncut holds ctx to the cutoff, until done is called.
func (w *world) wantUncut(ctx context.Context, what string) (done func() bool) {
	return context.AfterFunc(ctx, func() {
		w.locked(func() { w.want(!w.hasTime(), "%s is cancelled while there is time", what) })
	})
}

// fits reports whether the stop owes a request its end.
func (w *world) fits(r *request) bool {
	return !w.cancelled && r.admitted.Before(w.endOfDelay()) && r.admitted.Add(r.takes).Before(w.cutoff())
}

// wantWorkOver is called when an OnStop hook or a Close begins.
func (w *world) wantWorkOver(what string) {
	w.want(w.ending(), "%s before the drain", what)
	if w.hasTime() {
		for n, h := range w.hooks {
			w.want(h.began.IsZero() || !h.ended.IsZero(), "%s under the OnStart of hook %d", what, n)
			w.want(h.stops == 0 || !h.stopEnded.IsZero(), "%s under the OnStop of hook %d", what, n)
		}
		for _, s := range w.servers {
			w.want(!slices.ContainsFunc(s.consumers, func(c *consumer) bool { return c.taking || c.working }), "%s under a consumer of %s", what, s.Name)
		}
	}
	if !w.served() {
		return
	}
	w.want(!time.Now().Before(w.endOfDelay()), "%s during the drain delay", what)
	for _, r := range w.requests {
		w.want(!w.fits(r) || !r.ended.IsZero(), "%s under a running request", what)
	}
}

// owedStop leaves out a hook whose OnStart succeeded after the start had failed.
func (w *world) owedStop(h *hook) bool {
	return w.served() || (!h.started.IsZero() && (w.drained.IsZero() || h.started.Before(w.drained)))
}

func (w *world) wantTurnToStop(n int) {
	w.wantWorkOver("an OnStop hook runs")
	for later := n + 1; later < len(w.hooks); later++ {
		h := w.hooks[later]
		w.want(h.stops > 0 || !w.owedStop(h) || h.started.Equal(time.Now()), "hook %d stops before hook %d", n, later)
	}
}

// wantTurnToClose is called when the client in use is closed.
func (s *server) wantTurnToClose() {
	s.wantWorkOver(s.Name + " closes its client")
	for n, h := range s.hooks {
		s.want(h.stops > 0 || !s.owedStop(h) || h.started.Equal(time.Now()), "%s closes before hook %d stops", s.Name, n)
	}
	for _, later := range s.servers {
		if later.provided() || !slices.Contains(allBefore(later.depPlan, s.Deps), s.index) {
			continue
		}
		if c := later.current; c != nil && later.reported.State == deps.Up && later.on && later.lastPass.After(later.switchedAt) {
			s.want(!c.closeEnded.IsZero() || time.Now().After(s.leastPatience(later)), "%s closes before %s, which comes After it", s.Name, later.Name)
			s.reach("a close in the order of After")
		}
	}
}

// leastPatience is until when a dependency is sure to wait for the Close of a later one.
// Each link of a chain has a share of the time, and one that holds no data an attempt's.
func (s *server) leastPatience(later *server) time.Time {
	if !s.served() || s.cancelled {
		return s.drained
	}
	share := s.cutoff().Sub(s.endOfDelay()) / time.Duration(len(s.servers))
	if slices.ContainsFunc(s.servers, func(link *server) bool {
		return !link.Critical && !link.used && link.index > s.index && link.index <= later.index
	}) {
		share = min(share, shortestAttempt)
	}
	return s.endOfDelay().Add(share - grace)
}

// noteClosing takes a sign that the stop has reached the dependencies.
func (w *world) noteClosing(at time.Time) {
	if w.closing.IsZero() {
		w.closing = at
	}
}

func (w *world) judgeStop() {
	ended := latest(w.startEnded, w.stopEnded)
	for _, s := range w.servers {
		w.want(s.reported.State == deps.Stopped || w.built.IsZero(), "%s ends %v", s.Name, s.reported.State)
		w.reachIf(len(s.clients) > 1, "a client replaced")
		for n, c := range s.clients {
			if s.provided() {
				continue
			}
			w.want(c.closes == 1, "client %d of %s is closed %d times", n, s.Name, c.closes)
			w.want(w.cancelled || !c.closed.After(latest(ended, c.opened)), "client %d of %s is still open when the application ends", n, s.Name)
			w.reachIf(s.CloseFault.Kind == stuck && w.served(), "a Close that is stuck")
		}
	}
	for n, h := range w.hooks {
		switch {
		case w.served(), !h.started.IsZero():
			w.want(h.stops == 1, "hook %d has started, and is stopped %d times", n, h.stops)
		case h.StopOnly:
			w.want(h.stops <= 1, "hook %d is stopped %d times", n, h.stops)
		default:
			w.want(h.stops == 0, "hook %d never started, and is stopped", n)
		}
	}
	if w.served() && !w.cancelled {
		w.wantOrderlyStop()
	}
}

func (w *world) wantOrderlyStop() {
	w.want(w.drained.Equal(w.stopBegan), "the drain begins %v after the stop", w.drained.Sub(w.stopBegan))
	w.want(w.stopEnded.Sub(w.stopBegan) < w.StopTimeout, "the stop runs into fx's own timeout")

	for _, r := range w.requests {
		w.want(!r.cutOff || !w.fits(r), "a request that fits the stop is cut off")
		w.reachIf(w.fits(r) && r.ended.After(w.endOfDelay()), "a request finished after the delay")
		w.reachIf(r.cutOff, "a request cut off")
	}
	for _, h := range w.hooks {
		w.reachIf(h.Stop.Kind == stuck, "an OnStop hook that is stuck")
		w.reachIf(h.Stop.Kind == slow && h.stopEnded.Sub(h.stopBegan) > w.StopTimeout*2/3, "an OnStop hook that takes most of the stop")
	}
	w.wantNoIdleStop()
	for _, s := range w.servers {
		s.wantCloseSideBySide()
		s.wantLossReported()
	}
	if w.stopErr != nil {
		faulty := slices.ContainsFunc(w.hooks, func(h *hook) bool { return h.Stop.Kind != none }) ||
			slices.ContainsFunc(w.Deps, func(d depPlan) bool { return d.CloseFault.Kind != none })
		w.want(faulty && strings.Contains(w.stopErr.Error(), "app_test.go:"), "the stop fails with %v", w.stopErr)
	}
}

// wantNoIdleStop holds the end of the stop to the end of the last thing that it may wait for.
func (w *world) wantNoIdleStop() {
	last := w.stopBegan.Add(max(w.DrainDelay, 0))
	for _, r := range w.requests {
		last = latest(last, r.ended)
	}
	for _, h := range w.hooks {
		last = latest(last, h.stopEnded)
	}
	for _, s := range w.servers {
		for _, c := range s.clients {
			last = latest(last, c.lastUsed, c.closeEnded)
		}
	}
	allowed := grace
	if !w.log.stalledAt().IsZero() {
		allowed += logLag + logFlush
	}
	w.want(w.stopEnded.Sub(last) <= allowed, "the stop waits %v for nothing", w.stopEnded.Sub(last))
}

// wantCloseSideBySide lets a Close wait only for its own calls, and for those that come After it.
func (s *server) wantCloseSideBySide() {
	c := s.current
	if c == nil || !c.closedInUse || slices.ContainsFunc(s.Deps, func(d depPlan) bool { return slices.Contains(d.After, s.index) }) {
		return
	}
	waited := c.closed.Sub(latest(s.closing, c.lastUsed))
	s.want(waited <= grace+s.log.lag(c.closed), "the Close of %s waits %v for others", s.Name, waited)
}

// wantLossReported wants the stop's error to name a dependency whose writes may be lost.
func (s *server) wantLossReported() {
	c := s.current
	if c == nil || !c.closedInUse {
		return
	}
	named := s.stopErr != nil && strings.Contains(s.stopErr.Error(), strconv.Quote(s.Name))
	switch {
	case c.flushed && c.closeEnded.Before(s.cutoff()):
		s.want(!named, "%s has flushed, and the stop fails with %v", s.Name, s.stopErr)
		s.reachIf(!s.Critical && c.closeEnded.Sub(c.closed) > s.Attempt, "an optional flush longer than an attempt")
	case (!c.flushed || c.closeEnded.After(s.stopEnded)) && (s.Critical || s.used):
		s.want(named, "%s has not flushed, and the stop returns %v", s.Name, s.stopErr)
		s.reachIf(!s.Critical, "an optional flush that fails the stop")
	}
}

func (w *world) judgeSecrets() {
	for line := range strings.Lines(w.log.String()) {
		w.want(!strings.Contains(line, secret), "the log holds the secret: %s", line)
	}
	for _, err := range []error{w.startErr, w.stopErr} {
		if err == nil {
			continue
		}
		for line := range strings.Lines(err.Error()) {
			w.want(!strings.Contains(line, secret), "an error holds the secret: %s", line)
		}
	}
}
