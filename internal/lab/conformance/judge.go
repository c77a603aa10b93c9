package conformance

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

const (
	// breakerTimeout is the default of breaker.Config.Timeout.
	breakerTimeout = 2 * time.Second
	// lateness is what a loaded machine may add to anything.
	lateness = 2 * time.Second
	// noticeWithin is how long the default checks may take to see what calls already meet.
	noticeWithin = 10 * time.Second
	// enoughCalls is how many calls must agree before the status has to follow them.
	enoughCalls = 5
)

// A call is one compared call of one twin.
type call struct {
	number       int
	began, ended time.Time
	mustAdmit    bool // It is set if no fault was in force.
	overdue      bool // It is set if the call returned after its deadline.
	err          error
}

func (c call) took() time.Duration { return c.ended.Sub(c.began) }
func (c call) refused() bool       { return errors.Is(c.err, deps.ErrUnavailable) }
func (c call) timedOut() bool      { return c.err != nil && c.took() >= breakerTimeout }

// A sample is a twin's status at one moment.
type sample struct {
	at      time.Time
	state   deps.State
	healthy bool
}

func isHealthy(s deps.Status) bool {
	return s.State == deps.Up && s.Warning == nil && s.Breaker == breaker.Closed
}

func describe(s deps.Status) string {
	return fmt.Sprintf("%v (error: %v; warning: %v; circuit: %v)", s.State, s.Err, s.Warning, s.Breaker)
}

// history is what became of one twin.
type history struct {
	calls   []call
	samples []sample
	// arrivals counts how often each request was stored or handled. It is nil if nil from a call is proof.
	arrivals  map[int]int
	mayRepeat bool
	stopErr   error
}

func (h *history) kept(c call) bool {
	if h.arrivals != nil {
		return h.arrivals[c.number] > 0
	}
	return c.err == nil
}

func (h *history) count(matches func(call) bool) (n int) {
	for _, c := range h.calls {
		if matches(c) {
			n++
		}
	}
	return n
}

func (h *history) keptCount() int { return h.count(h.kept) }

// dropped counts the calls that returned nil and were not kept.
func (h *history) dropped() int {
	return h.count(func(c call) bool { return c.err == nil && !h.kept(c) })
}

func (h *history) repeated() int {
	return h.count(func(c call) bool { return !h.mayRepeat && h.arrivals[c.number] > 1 })
}

// successesWithin counts the calls that began and were answered between from and to.
func (h *history) successesWithin(from, to time.Time) int {
	return h.count(func(c call) bool {
		return h.arrivals == nil && c.err == nil && c.began.After(from) && c.ended.Before(to)
	})
}

// rules are a scenario's terms.
type rules struct {
	staysUp, staysClosed bool
	tolerance            int
}

// judge returns what is wrong with the history of a twin, given the plain client's.
func (r rules) judge(form Form, twin, plain *history) (faults []string) {
	for _, fault := range []string{
		r.losses(form, twin, plain), r.falselyDown(form, twin, plain), falselyHealthy(twin), heldCaller(form, twin),
	} {
		if fault != "" {
			faults = append(faults, fault)
		}
	}
	if n := twin.repeated(); n > 0 && plain.repeated() == 0 {
		faults = append(faults, fmt.Sprintf("%d writes were stored twice", n))
	}
	if twin.stopErr != nil && twin.dropped() == 0 {
		faults = append(faults, fmt.Sprintf("the stop failed, though it lost nothing: %v", twin.stopErr))
	}
	return faults
}

func (r rules) losses(form Form, twin, plain *history) string {
	owed := map[int]bool{}
	for _, c := range plain.calls {
		// A plain client that ignores its context succeeds when its caller has no use for that any more.
		owed[c.number] = plain.kept(c) && (plain.arrivals != nil || !c.overdue || !form.mayRefuse())
	}
	mayOpen := !r.staysClosed || form.hasTimeout() && slices.ContainsFunc(twin.calls, call.timedOut)
	var lost []call
	tolerance := r.tolerance
	for _, c := range twin.calls {
		switch {
		case !owed[c.number] || twin.kept(c):
		case form.hasTimeout() && c.timedOut():
		case form.mayRefuse() && c.refused() && !c.mustAdmit && (mayOpen || !errors.Is(c.err, breaker.ErrOpen)):
		default:
			lost = append(lost, c)
			if c.err == nil || c.refused() {
				tolerance = 0
			}
		}
	}
	if len(lost) <= tolerance {
		return ""
	}
	slices.SortFunc(lost, func(a, b call) int { return a.number - b.number })
	fault := fmt.Sprintf("lost %d calls that the plain client kept", len(lost))
	for _, c := range lost[:min(len(lost), 4)] {
		fault += fmt.Sprintf("\n  call %d, begun at %s, returned after %.2fs: %v", c.number, clock(c.began), c.took().Seconds(), c.err)
	}
	return fault
}

func (r rules) falselyDown(form Form, twin, plain *history) string {
	var since time.Time
	for _, s := range twin.samples {
		switch {
		case s.state != deps.Down:
			since = time.Time{}
		case r.staysUp:
			return "was Down at " + clock(s.at)
		case since.IsZero():
			since = s.at
		case twin.successesWithin(since, s.at.Add(-lateness)) > 0:
			return fmt.Sprintf("was Down from %s to %s, while its own calls succeeded", clock(since), clock(s.at))
		// Under the breaker's timeout, a server that is slow enough is of no use.
		case !form.hasTimeout() && plain.successesWithin(since, s.at.Add(-noticeWithin)) >= enoughCalls:
			return fmt.Sprintf("was Down from %s to %s, while the plain client's calls succeeded", clock(since), clock(s.at))
		}
	}
	return ""
}

func falselyHealthy(twin *history) string {
	for _, s := range twin.samples {
		if !s.healthy {
			continue
		}
		from, to := s.at.Add(-noticeWithin), s.at.Add(lateness)
		var failedEarly, failedSince bool
		failed, succeeded := 0, 0
		for _, c := range twin.calls {
			switch {
			case c.ended.Before(from.Add(-lateness)) || c.began.After(to):
			case c.err == nil:
				succeeded++
			case c.began.After(s.at):
				failedSince = true
			case c.ended.Before(s.at):
				failed++
				failedEarly = failedEarly || c.began.Before(from)
			}
		}
		if succeeded == 0 && failed >= enoughCalls && failedEarly && failedSince {
			return fmt.Sprintf("was healthy at %s, though every call had failed for %v", clock(s.at), noticeWithin)
		}
	}
	return ""
}

func heldCaller(form Form, twin *history) string {
	for _, c := range twin.calls {
		if form.hasTimeout() && c.took() > breakerTimeout+lateness {
			return fmt.Sprintf("held the caller of call %d for %v, past the breaker's timeout: %v", c.number, c.took(), c.err)
		}
	}
	return ""
}

// clock formats a time as the service's log does.
func clock(t time.Time) string { return t.Format("15:04:05.000") }
