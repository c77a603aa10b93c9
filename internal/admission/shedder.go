package admission

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// alwaysAdmitted calls may run whatever is known, so that evidence keeps coming. They
	// are enough to open the default circuit if the overload turns into an outage.
	alwaysAdmitted = 5
	// targetShare of its time may be spent by a call that is admitted while shedding.
	// The rest is for the error of the estimate.
	targetShare = 0.8
	// smoothing is the weight of the newest call in a moving average.
	smoothing = 1.0 / 8
	// Shedding begins after lossesInARow, which is one fewer than opens the default
	// circuit, or when lost calls are lossesAhead of answered ones.
	lossesInARow = 4
	lossesAhead  = 16
	// Shedding ends after calmAfter without a refusal, or after drainedAfter if the queue is gone.
	calmAfter    = 5 * time.Second
	drainedAfter = time.Second
	// patienceLasts is how long the time at which callers hung up is remembered.
	patienceLasts = time.Minute
)

// A shedder refuses the calls that could not finish in time. By Little's law, a call
// takes as long as the dependency needs to answer those that are running. That holds
// only at its full capacity, so nothing is refused until a queue has been seen: by its
// [trend], or by calls that are lost while others are answered at the last moment.
type shedder struct {
	running  atomic.Int64
	answered atomic.Uint64
	// wary is set while there is a queue, and spares other times the lock.
	wary atomic.Bool

	mu sync.Mutex
	// rate is the answers a second, and latency the time that one takes.
	rate       float64
	latency    time.Duration
	lastAnswer time.Time
	trend      trend
	// newestAnswered is when the latest call to be answered began. A loss that such a
	// call has overtaken does not count towards inARow.
	newestAnswered time.Time
	inARow, excess int
	// patience is how long callers waited before they hung up, as of patienceAt.
	patience   time.Duration
	patienceAt time.Time

	shedding    bool
	lastRefusal time.Time
	lastHelped  time.Time
	rateBefore  float64 // It is the rate when the shedding began.
	// futileFor is the time in which calls did not fit even with shedding, or zero. The
	// dependency is then slow, not overloaded, until it answers in a small part of that.
	futileFor time.Duration
}

// A place is what was known when a call joined the running ones.
type place struct {
	ahead    int64
	answered uint64
}

// rateUntil returns the answers a second during a call, at whose end there had been that many.
func (p place) rateUntil(answered uint64, took time.Duration) float64 {
	return float64(answered-p.answered) / max(took, time.Microsecond).Seconds()
}

// enter admits a call that has budget to finish in. Unless it fails, leave must follow.
func (s *shedder) enter(now time.Time, budget time.Duration) (place, bool) {
	p := place{ahead: s.running.Add(1) - 1, answered: s.answered.Load()}
	if s.wary.Load() && s.refuses(now, p.ahead, budget) {
		s.leave()
		return p, false
	}
	return p, true
}

func (s *shedder) leave() { s.running.Add(-1) }

func (s *shedder) refuses(now time.Time, ahead int64, budget time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.publish(now)
	if calm := now.Sub(s.lastRefusal); calm > calmAfter || calm > drainedAfter && ahead < alwaysAdmitted {
		s.shedding = false
	}
	if now.Sub(s.patienceAt) < patienceLasts {
		budget = min(budget, s.patience)
	}
	limit := s.limit(now, budget)
	switch {
	case ahead < alwaysAdmitted, float64(ahead+1) <= limit:
		return false
	case !s.shedding && (s.futileFor > 0 || !s.trend.growing(now)):
		return false
	case budget < s.latency:
		// Callers with less time than the others must not keep the shedding going.
		return true
	}
	s.shed(now)
	// Calls that take most of their time cannot get quicker. If the few that are always
	// admitted bring more answers than all did before, refusing the rest costs nothing.
	quicker := limit > alwaysAdmitted && s.latency < budget/20*17
	free := limit <= alwaysAdmitted+1 && s.rate > s.rateBefore
	if quicker || free || now.Sub(s.lastAnswer) > budget {
		s.lastHelped = now
	} else if now.Sub(s.lastHelped)/3 > budget {
		s.shedding, s.futileFor, s.patienceAt = false, budget, time.Time{}
		return false
	}
	if budget == s.patience {
		s.patienceAt = now
	}
	return true
}

// limit returns how many calls may run with one that has budget. The caller holds s.mu.
func (s *shedder) limit(now time.Time, budget time.Duration) float64 {
	switch {
	case !s.shedding:
		return max(s.rate, s.trend.base.rate) * budget.Seconds()
	case now.Sub(s.lastAnswer) > s.latency/4 && s.inARow > 0:
		return 0 // The room has come from lost calls, and the queue is not moving.
	}
	return s.rate * budget.Seconds() * targetShare
}

// shed begins or prolongs the shedding. The caller holds s.mu.
func (s *shedder) shed(now time.Time) {
	if !s.shedding {
		s.shedding, s.lastHelped, s.rateBefore = true, now, s.rate
	}
	s.lastRefusal = now
}

func (s *shedder) publish(now time.Time) { s.wary.Store(s.shedding || s.trend.growing(now)) }

// learnsFrom reports whether a call can tell anything about a queue, before it or behind
// it. Where calls are slow, those that found no queue may be the only ones answered.
func (s *shedder) learnsFrom(p place) bool {
	return p.ahead >= alwaysAdmitted || s.running.Load() > alwaysAdmitted || s.wary.Load()
}

// noteAnswer takes a call that was the dependency's nth answer.
func (s *shedder) noteAnswer(p place, nth uint64, began, now time.Time) {
	took := now.Sub(began)
	s.mu.Lock()
	defer s.mu.Unlock()
	weight := smoothing
	if !s.shedding && s.lastAnswer.Before(began) {
		weight = 1 // Nothing is known of the time in which this call ran.
	}
	s.rate += weight * (p.rateUntil(nth, took) - s.rate)
	s.latency += time.Duration(weight * float64(took-s.latency))
	s.lastAnswer, s.inARow, s.excess = now, 0, max(s.excess-1, 0)
	if began.After(s.newestAnswered) {
		s.newestAnswered = began
	}
	if s.latency < s.futileFor/4 {
		s.futileFor = 0
	}
	s.trend.add(now, p.ahead, took, s.rate)
	s.publish(now)
}

// noteLoss takes a call that ran out of time, or whose caller hung up. It reports
// whether overload explains that, in which case the dependency has not failed.
func (s *shedder) noteLoss(p place, began, now time.Time, hungUp bool) (overloaded bool) {
	took := now.Sub(began)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rate += smoothing * (p.rateUntil(s.answered.Load(), took) - s.rate)
	// A server that hangs has not answered for long, one that fails in part answers the
	// rest quickly, and one whose callers are impatient takes longer than they wait.
	// A small pool answers in batches, which are a call's time apart.
	moving := now.Sub(s.lastAnswer) <= max(took/2, s.latency/4*5)
	queued := p.ahead >= alwaysAdmitted && moving && took/4 <= s.latency && s.latency <= took
	if queued && s.futileFor == 0 {
		if !began.Before(s.newestAnswered) {
			s.inARow++
		}
		if s.excess = min(s.excess+1, lossesAhead); s.inARow >= lossesInARow || s.excess == lossesAhead {
			s.shed(now)
			if hungUp {
				s.patience, s.patienceAt = took, now
			}
			s.publish(now)
		}
		return true // Where calls are few, their losses would open the circuit before the shedding began.
	}
	return s.shedding && p.ahead >= alwaysAdmitted
}
