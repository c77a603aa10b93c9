package properties

import (
	"context"
	"errors"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

// A step is one event of a schedule. Without a gap it races the step before it.
type step struct {
	Gap    time.Duration
	Action action
	Dep    int
	Fault  fault
	Takes  time.Duration // of a request or a stream
	Times  int
}

type action string

const (
	breakServer  action = "break"
	mendServer   action = "mend"
	flipSwitch   action = "switch"
	makeCalls    action = "call"
	openStream   action = "acquire"
	runConsumer  action = "consume"
	sendRequests action = "request"
	hold         action = "hold"
	release      action = "release"
	beat         action = "beat"
	scrape       action = "scrape"
	blockLog     action = "block the log"
	unblockLog   action = "unblock the log"
	signal       action = "signal"
	cancel       action = "cancel"
)

const heartbeatWithin = 2 * time.Second

func drawStep(t *rapid.T) step {
	s := step{
		Gap: oneOf(t, "gap", 0, 100*ms, time.Second, 5*ms, 200*ms, 0, 3*time.Second, 500*ms),
		Action: oneOf(t, "action", breakServer, makeCalls, flipSwitch, mendServer, sendRequests,
			runConsumer, openStream, release, hold, beat, scrape, cancel, mendServer),
		Dep: rapid.IntRange(0, 4).Draw(t, "dependency"),
	}
	if chance(t, "long gap", 16) {
		s.Gap = oneOf(t, "gap", 15*time.Second, 35*time.Second)
	}
	if chance(t, "log", 32) {
		s.Action = oneOf(t, "action", blockLog, unblockLog, blockLog)
	}
	if chance(t, "signal", 32) {
		s.Action = signal
	}
	switch s.Action {
	case breakServer:
		s.Fault = drawFault(t)
	case flipSwitch:
		s.Times = oneOf(t, "times", 1, 2, 4)
	case makeCalls:
		s.Times = oneOf(t, "times", 4, 1, 2)
		s.Fault.Kind = oneOf(t, "fault of the call", none, refuses, panics, hangs)
	case runConsumer:
		s.Fault = oneOf(t, "work", fault{slow, 3 * time.Second}, fault{slow, 12 * time.Second}, fault{slow, 50 * ms},
			fault{late, longestDelay}, fault{Kind: refuses}, fault{Kind: hangs}, fault{Kind: stuck})
	case openStream, sendRequests:
		s.Times = oneOf(t, "times", 1, 3)
		s.Takes = oneOf(t, "takes", 3*time.Second, 90*time.Second, 50*ms, 7*time.Second)
	}
	return s
}

func (w *world) take(step step) {
	s := w.servers[step.Dep%len(w.servers)]
	var handle *deps.Handle[*client]
	w.locked(func() { handle = s.handle; w.note("step %s, %s: %+v", step.Action, s.Name, step) })
	for range max(step.Times, 1) {
		switch step.Action {
		case breakServer, mendServer:
			s.setFault(step.Fault)
		case sendRequests:
			w.sendRequest(step.Takes)
		case hold:
			w.hold()
		case release:
			w.release()
		case blockLog:
			w.log.fill()
		case unblockLog:
			if w.log.blocked() {
				w.log.empty()
			}
		case beat:
			w.beat()
		case scrape:
			w.scrape()
		case signal:
			w.sendSignal()
		case cancel:
			w.cancelContext()
		default:
			if handle != nil {
				s.use(handle, step)
			}
		}
	}
}

func (s *server) use(handle *deps.Handle[*client], step step) {
	switch step.Action {
	case flipSwitch:
		s.flip()
	case makeCalls:
		s.spawn(func() { s.call(handle, step.Fault) })
	case openStream:
		s.spawn(func() { s.stream(handle, step.Takes) })
	case runConsumer:
		s.consume(handle, step.Fault)
	}
}

// hold and release look at the probes, so that it is known when the service was first ready.
func (w *world) hold() {
	w.look()
	w.locked(func() { w.holds++ })
	w.releases = append(w.releases, w.service.Hold("warm-up"))
}

func (w *world) release() {
	if len(w.releases) == 0 {
		return
	}
	w.settle()
	w.locked(func() { w.holds-- })
	w.releases[0]()
	w.releases = w.releases[1:]
	w.look()
}

func (w *world) beat() {
	w.settle()
	if w.heartbeat == nil {
		w.heartbeat = w.service.Heartbeat("loop", heartbeatWithin)
	}
	w.heartbeat.Beat()
	w.lastBeat = time.Now()
}

func (s *server) flip() {
	if s.Critical || s.Off {
		err := s.registry.Switch(s.Name, false)
		s.locked(func() { s.want(s.Critical == (err != nil), "switching %s off returns %v", s.Name, err) })
		return
	}
	var on bool
	s.locked(func() { s.on, s.switchedAt, s.everSettled = !s.on, time.Now(), true; on = s.on })
	err := errors.Join(s.registry.Switch(s.Name, on), s.registry.Switch(s.Name, on))
	s.locked(func() { s.want(err == nil, "switching %s returns %v", s.Name, err) })
}

// enter records a call on c until leave is called.
func (s *server) enter(c *client, guarded bool) (leave func()) {
	began, weight := time.Now(), 0
	if guarded && s.Breaker && !s.provided() { // whose one client outlives its breakers
		weight = 1
	}
	s.locked(func() {
		s.used = true
		s.want(c.closes == 0, "a call gets a closed client of %s", s.Name)
		c.calls, c.guarded = append(c.calls, began), c.guarded+weight
		s.want(c.guarded <= maxConcurrent, "%s runs %d calls at once", s.Name, c.guarded)
	})
	return func() {
		s.locked(func() {
			i := slices.Index(c.calls, began)
			c.calls, c.guarded, c.lastUsed = slices.Delete(c.calls, i, i+1), c.guarded-weight, time.Now()
		})
	}
}

// admission holds a call's outcome to the state around it, if that was steady.
func (s *server) admission(handle *deps.Handle[*client]) (judge func(admitted bool, err error)) {
	before, began := handle.Status(), time.Now()
	return func(admitted bool, err error) {
		after := handle.Status()
		byBreaker := errors.Is(err, breaker.ErrOpen) || errors.Is(err, breaker.ErrFull)
		s.locked(func() {
			s.wantFirstContact(began, before, admitted)
			s.want(admitted || errors.Is(err, deps.ErrUnavailable), "%s refuses a call with %v", s.Name, err)
			s.want(!byBreaker || s.Breaker || !s.Critical, "%s has no breaker, and refuses a call with %v", s.Name, err)
			if before.State == after.State && after.Since.Before(began) && !s.switchedAt.Equal(began) && s.drained.IsZero() && !s.ending() {
				s.want((admitted || byBreaker) == (after.State == deps.Up), "%s is %v, and a call gets %v", s.Name, after.State, err)
			}
			s.reachIf(admitted, "a call admitted")
			s.reachIf(errors.Is(err, breaker.ErrOpen), "a call refused by an open circuit")
			s.reachIf(errors.Is(err, breaker.ErrFull), "a call refused by a full breaker")
		})
	}
}

// wantFirstContact lets a call wait for a first attempt alone, and for a second at most.
func (s *server) wantFirstContact(began time.Time, before deps.Status, admitted bool) {
	if s.follows(time.Now(), began) {
		return
	}
	waited := time.Since(began)
	s.want(before.State == deps.Connecting && before.LastCheck.IsZero() && waited <= time.Second,
		"a call waits %v for %s, which is %v, to admit or refuse it", waited, s.Name, before.State)
	if s.firstTry.IsZero() {
		return
	}
	s.want(time.Since(s.firstTry) <= time.Second+s.log.lag(s.firstTry), "a call waits for %s until %v after its first attempt began", s.Name, time.Since(s.firstTry))
	s.reachIf(admitted, "a call admitted after a first attempt")
}

// call suffers its own fault, and then its server's.
func (s *server) call(handle *deps.Handle[*client], own fault) {
	defer func() {
		if value := recover(); value != nil && value != any(errSick) {
			panic(value)
		}
	}()
	judge, admitted := s.admission(handle), false
	err := handle.Do(context.Background(), func(ctx context.Context, c *client) error {
		admitted = true
		defer s.enter(c, true)()
		judge(true, nil)
		_, bounded := ctx.Deadline()
		s.locked(func() {
			s.want(bounded == (s.Breaker || !s.Critical), "a call of %s has a deadline: %v", s.Name, bounded)
		})
		if err := own.act(ctx, s.over); err != nil {
			return err
		}
		err := s.suffer(ctx)
		if err == nil {
			s.noteReply()
		}
		return err
	})
	if !admitted {
		judge(false, err)
	}
}

func (s *server) stream(handle *deps.Handle[*client], length time.Duration) {
	judge := s.admission(handle)
	c, done, err := handle.Acquire(context.Background())
	judge(err == nil, err)
	if err != nil {
		return
	}
	defer done(nil)
	defer s.noteReply()
	defer s.enter(c, true)()
	select {
	case <-time.After(length):
	case <-s.over:
	}
}

func (s *server) noteReply() { s.locked(func() { s.lastReply = time.Now() }) }
