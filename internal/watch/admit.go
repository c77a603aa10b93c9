package watch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// maxTrials bounds the trial calls that a hung dependency can hold.
const maxTrials = 8

// route is the way by which a call reaches the client.
type route int

const (
	// handleCall keeps the client open until it has ended.
	handleCall route = iota
	// bareCall does not, since closing the client is what ends a plain one's streams.
	bareCall
	routes
)

// Begin admits a handle's call, and returns the session to make it on. Unless it
// fails, the call's Close must follow.
func (d *Dependency) Begin(ctx context.Context, kind admission.Kind) (*admission.Call, *Session, error) {
	return d.begin(ctx, kind, handleCall)
}

func (d *Dependency) begin(ctx context.Context, kind admission.Kind, by route) (*admission.Call, *Session, error) {
	v := d.view.Load()
	if v.State == Connecting {
		v = d.awaitFirstAttempt(ctx, v)
	} else if v.session == nil && v.State == Up {
		v = d.awaitReplacement(ctx, v)
	}
	s := v.session
	if s != nil {
		if nested := s.gate.Nested(ctx); nested != nil {
			return nested, s, nil
		}
	}

	trial := v.admitsTrials && s.trials.take()
	if usable := s != nil && (v.State == Up || trial); !usable || by == handleCall && !s.enter() {
		return nil, nil, d.Unavailable(d.refuse(v), nil)
	}
	admit, o := s.gate.Admit, &s.observers[by]
	if trial {
		admit, o = s.gate.AdmitPastCircuit, &s.trials.observers[by]
		s.trials.running.Add(1)
	}
	call, err := admit(ctx, kind, o)
	if err != nil {
		o.Closed()
		d.counts.notAdmitted(err)
		if errors.Is(err, admission.ErrFull) {
			d.noteShed()
		}
		return nil, nil, d.Unavailable(v.State, err)
	}
	if call.IsTrial() {
		s.shareIfQuiet(call, kind)
	}
	d.markUsed()
	return call, s, nil
}

// refuse counts a call for which there is no client, and returns the state to give
// as the reason.
func (d *Dependency) refuse(v *view) State {
	d.counts.add(&d.counts.refused)
	if d.OnRefusal != nil {
		d.OnRefusal()
	}
	if v.State == Down && !v.Misconfigured {
		signal(d.wanted)
	}
	if v.State == Up {
		return Down // There is no client, or the next view is on its way and is not Up.
	}
	return v.State
}

// IgnoresContext reports whether a handle must not wait for the session's calls
// past their deadline. Without a breaker, nothing would bound those left running.
func (s *Session) IgnoresContext() bool {
	return (s.driver.IgnoresContext || s.client.ignoresContext.Load()) && s.dep.Breaker != nil
}

// observer is the admission.Observer of one sort of a session's calls.
type observer struct {
	*Session
	route route
	trial bool
}

func (o *observer) Closed() {
	if o.trial {
		o.trials.running.Add(-1)
	}
	if o.route == handleCall {
		o.users.leave()
	}
}

// Ended counts a call, and takes it as evidence.
func (s *Session) Ended(call *admission.Call, now time.Time, outcome admission.Outcome, err error) {
	d := s.dep
	d.counts.ended(outcome, err)
	if explain := s.client.explain.Load(); explain != nil && err != nil && outcome == admission.Succeeded {
		if warning := (*explain)(err); warning != nil {
			d.noteRefusal(s.client, warning)
		}
	}
	switch outcome {
	case admission.Succeeded:
		// A shipped driver's Benign accepts all but the faults that it knows, also
		// errors for which no server was asked.
		if !s.client.seesReplies.Load() && (err == nil || s.driver.Watch == nil) {
			d.endDenials(s.client)
			d.noteReply(s.client, now.Sub(d.evidence.epoch))
		}
	case admission.Failed, admission.GivenUp:
		s.lastFailure.Store(&failedCall{call.Began(), now, err})
		if call.FirstToReport() {
			d.noteFailure(s.client, call.Began(), outcome, err)
		}
	case admission.Discounted, admission.Cancelled, admission.Rushed, admission.Refused:
	}
}

// trials paces the calls that are admitted while Down, so that Down
// does not lock out the evidence against it.
type trials struct {
	session   *Session
	observers [routes]observer
	due       atomic.Bool
	running   atomic.Int32
	timer     atomic.Pointer[time.Timer]
}

// schedule has the next trial come due in about a second.
func (t *trials) schedule() {
	t.due.Store(false)
	if earlier := t.timer.Swap(time.AfterFunc(aboutASecond(), func() { t.due.Store(true) })); earlier != nil {
		earlier.Stop()
	}
}

// LimitTrials is for a client that buffers a write which it cannot send. A trial call would
// then prove nothing, seem to succeed, and hold up the stop. So one is admitted only while
// useful reports true. Call it in Watch.
func (c *Calls) LimitTrials(useful func() bool) { c.client.wantsTrial.Store(&useful) }

func (t *trials) take() bool {
	if !t.due.Load() || t.running.Load() >= maxTrials {
		return false
	}
	if useful := t.session.client.wantsTrial.Load(); useful != nil && !(*useful)() || !t.due.CompareAndSwap(true, false) {
		return false
	}
	t.schedule()
	signal(t.session.dep.wanted)
	return true
}
