package watch

import (
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/internal/admission"
)

// Calls that fail among others that succeed are scored. A failure adds failureWeight
// and a reply takes one off, so the score grows while more than one call in four
// fails. A Warning is raised at warningScore, and stands until the score is zero.
const (
	failureWeight = 3
	warningScore  = 10 * failureWeight
	highestScore  = 2 * warningScore
)

// denialsToWarn calls must be denied, with no other reply among them, to raise a Warning.
const denialsToWarn = 10

// evidence is what the service's own calls have shown.
type evidence struct {
	// A reply touches only these, unless replyMatters says that it changes the status.
	replies      atomic.Uint64
	lastReply    atomic.Int64 // It is the time since epoch.
	replyMatters atomic.Bool
	denials      atomic.Int64 // It counts those in a row, and is written under Dependency.mu.
	epoch        time.Time

	// The rest is guarded by Dependency.mu.
	failures
}

// failures sums up the recent failures, as of the last one.
type failures struct {
	repliesBefore uint64
	inARow        int // It counts those with no reply during or between them.
	score         uint64
	mixed         bool // It is set if there have been replies since the score was last zero.
}

// scoreAt returns the score once that many calls have been answered in all.
func (f *failures) scoreAt(replies uint64) uint64 {
	return f.score - min(f.score, replies-f.repliesBefore)
}

// noteReply takes the server's own reply to one of the service's calls, which came
// that long after the epoch.
func (d *Dependency) noteReply(c *Client, at time.Duration) {
	if !d.uses(c) {
		return
	}
	e := &d.evidence
	e.replies.Add(1)
	e.lastReply.Store(int64(at))
	if !e.replyMatters.Load() {
		return
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	switch v := d.view.Load(); {
	case d.session == nil || d.session.client != c:
	case v.State == Up:
		if !e.mixed || e.scoreAt(e.replies.Load()) == 0 {
			d.warnings.failing = passing{}
			d.republish()
		}
	case v.State == Down && d.callsOverrule(v.Err):
		// The reply is newer than the check that failed, so only the next check can raise a Warning.
		d.recovered()
		d.noteFaultOver()
		d.overrule(nil)
		d.CheckSoon()
	case v.State == Down:
		signal(d.wanted)
	}
}

// callsOverrule reports whether successful calls outweigh a check that failed with
// err. They do not satisfy a critical start. The caller holds d.mu.
func (d *Dependency) callsOverrule(err error) bool {
	return !IsUnfit(err) && (!d.Critical || isClosed(d.firstUp))
}

// overrule keeps or brings the dependency Up against its checks. The caller holds d.mu.
func (d *Dependency) overrule(warning error) {
	d.failedChecks, d.repliesBeforeRun, d.lastUp = 0, d.evidence.replies.Load(), time.Now()
	d.warnings.check = warning
	d.moveTo(Up, nil)
}

// recovered forgets the failures of an outage that has ended. The caller holds d.mu.
func (d *Dependency) recovered() {
	d.evidence.failures, d.warnings.failing = failures{}, passing{}
	if d.session != nil {
		d.session.gate.AdmitTrialNow()
	}
}

// noteFaultOver records, for the status, the end of a fault that the checks have seen. That
// fault explains a failed call only if no check passed between the two. The caller holds d.mu.
func (d *Dependency) noteFaultOver() {
	now := time.Now()
	d.recoveredAt, d.checksSawFault = now, false
	if s := d.session; s != nil {
		if last := s.lastFailure.Load(); last == nil || !last.ended.Before(d.lastPassBegan) {
			s.mendedAt.Store(&now)
		}
	}
}

// noteFailure takes a call that failed, or was given up, through the dependency's fault.
func (d *Dependency) noteFailure(c *Client, began time.Time, outcome admission.Outcome, err error) {
	e := &d.evidence
	amongReplies := time.Duration(e.lastReply.Load()) > began.Sub(e.epoch)
	if !d.uses(c) || d.State() != Up || amongReplies && outcome == admission.GivenUp {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if replies := e.replies.Load(); replies != e.repliesBefore {
		score := e.scoreAt(replies)
		e.failures = failures{repliesBefore: replies, score: score, mixed: score > 0}
	}
	if !amongReplies {
		e.inARow++
	}
	if outcome == admission.Failed {
		e.score = min(e.score+failureWeight, highestScore)
	}
	warns := e.inARow >= failuresToWarn || e.mixed && (e.score >= warningScore || d.warnings.failing.err != nil)
	if !warns || d.State() != Up {
		return
	}
	format := "calls are failing: %w"
	if outcome == admission.GivenUp {
		format = "calls get no answer before their callers give up: %w"
	}
	if raised := d.renew(&d.warnings.failing, format, err); raised {
		d.CheckSoon()
	}
}

// noteRefusal takes the server's prompt refusal of one kind of command. Replies to
// other commands say nothing about it, so only time ends its Warning. It also takes a
// denial, whose Warning any other reply ends too.
func (d *Dependency) noteRefusal(c *Client, err error) {
	if !d.uses(c) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case !hasMark[denied](err):
		if raised := d.renew(&d.warnings.refusing, "%w", err); raised {
			d.CheckSoon()
		}
	case d.evidence.denials.Add(1) >= denialsToWarn:
		d.renew(&d.warnings.denied, "every call is denied: %w (check the credentials and their permissions)", err)
	}
}

// endDenials takes a reply that is no denial.
func (d *Dependency) endDenials(c *Client) {
	if d.evidence.denials.Load() == 0 || !d.uses(c) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.evidence.denials.Swap(0) >= denialsToWarn {
		d.warnings.denied = passing{}
		d.republish()
	}
}
