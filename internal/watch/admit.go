package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// maxTrials bounds the trial calls that a hung dependency can hold.
const maxTrials = 8

// Begin admits one of the service's calls, and returns the session to make it on.
// If there is no client to use, it returns no call and the state. The error is the
// gate's. Unless the call is nil, its Close must follow.
func (d *Dependency) Begin(ctx context.Context, kind admission.Kind) (*admission.Call, *Session, State, error) {
	v := d.view.Load()
	if v.State == Connecting {
		v = d.awaitFirstAttempt(ctx, v)
	}
	s := v.session
	if s != nil {
		if nested := s.gate.Nested(ctx); nested != nil {
			return nested, s, v.State, nil
		}
	}

	var call *admission.Call
	var err error
	switch {
	case v.State == Up && s.enter():
		call, err = s.gate.Admit(ctx, kind, s)
	case v.admitsTrials && s.trials.take() && s.enter():
		if call, err = s.gate.AdmitPastCircuit(ctx, kind, &s.trials); err == nil {
			s.trials.running.Add(1)
		}
	default:
		return nil, nil, d.refuse(v), nil
	}
	if err != nil {
		s.users.leave()
		d.counts.notAdmitted(err)
		return nil, nil, v.State, err
	}
	d.markUsed()
	return call, s, v.State, nil
}

// refuse counts a call for which there is no client, and returns the state to give
// as the reason.
func (d *Dependency) refuse(v *view) State {
	d.counts.refused.Add(1)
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
func (s *Session) IgnoresContext() bool { return s.driver.IgnoresContext && s.dep.Breaker != nil }

// Ended implements admission.Observer.
func (s *Session) Ended(call *admission.Call, outcome admission.Outcome, err error) {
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
			d.noteReply(s.client)
		}
	case admission.Failed, admission.GivenUp:
		s.lastFailure.Store(&err)
		d.noteFailure(s.client, call.Began(), outcome, err)
	case admission.Discounted, admission.Cancelled, admission.Rushed, admission.Refused:
	}
}

// Closed implements admission.Observer.
func (s *Session) Closed() { s.users.leave() }

// trials paces and observes the calls that are admitted while Down, so that Down
// does not lock out the evidence against it.
type trials struct {
	session *Session
	due     atomic.Bool
	running atomic.Int32
	timer   atomic.Pointer[time.Timer]
}

// schedule has the next trial come due in about a second.
func (t *trials) schedule() {
	t.due.Store(false)
	if earlier := t.timer.Swap(time.AfterFunc(aboutASecond(), func() { t.due.Store(true) })); earlier != nil {
		earlier.Stop()
	}
}

func (t *trials) take() bool {
	if !t.due.Load() || t.running.Load() >= maxTrials || !t.due.CompareAndSwap(true, false) {
		return false
	}
	t.schedule()
	signal(t.session.dep.wanted)
	return true
}

func (t *trials) Ended(call *admission.Call, outcome admission.Outcome, err error) {
	t.session.Ended(call, outcome, err)
}

func (t *trials) Closed() {
	t.running.Add(-1)
	t.session.Closed()
}
