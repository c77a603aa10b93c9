package properties

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/readyfx/readyfx/deps"
)

// A server is the far side of one dependency, and the record of all that the
// library did to it. The world's lock guards it.
type server struct {
	depPlan
	*world
	index  int
	handle *deps.Handle[*client]
	hook   *hook // of a Provided client

	fault      fault
	faultSince time.Time
	freed      chan struct{} // closed when the fault changes
	everFaulty bool

	on         bool
	switchedAt time.Time

	clients       []*client
	current       *client // passed the last check
	attempts      int     // Dial, New and Check calls that have not returned
	failedChecks  int     // begun since the last that passed
	firstTry      time.Time
	firstUp       time.Time
	lastPass      time.Time
	lastReply     time.Time // to one of the service's calls
	used          bool      // by the service
	ups           []period
	misconfigured time.Time // when it first said so
	reported      deps.Status
	everSettled   bool // it has been Up or Off, or is about to be
	logged        bool // the log has been searched for its cause
	consumers     []*consumer
}

// A period that has not ended has a zero until.
type period struct{ from, until time.Time }

type client struct {
	opened, closed, lastUsed time.Time
	closes                   int
	closeEnded               time.Time
	flushed                  bool
	closedInUse              bool // by the stop
	bare                     bool
	calls                    []time.Time // when each running one began
	guarded                  int         // those of them that went through the breaker
}

func (s *server) driver() deps.Driver[*client] {
	driver := deps.Driver[*client]{Check: s.check, Off: s.Off}
	if s.Recovers {
		driver.Recover = s.recover
	}
	switch s.Opener {
	case byGraph:
		return driver
	case byNew:
		driver.New = s.build
	case byDial:
		driver.Dial = s.dial
	}
	driver.Close = s.close
	return driver
}

func (s *server) setFault(f fault) {
	s.locked(func() {
		close(s.freed)
		s.fault, s.faultSince, s.freed = f, time.Now(), make(chan struct{})
		s.everFaulty = s.everFaulty || f.Kind != none
	})
}

// suffer does what the server's fault says.
func (s *server) suffer(ctx context.Context) error {
	s.mu.Lock()
	f, freed := s.fault, s.freed
	s.mu.Unlock()
	return f.act(ctx, freed)
}

// attempt is a New, a Dial or a Check.
func (s *server) attempt(ctx context.Context, what string) error {
	s.locked(func() {
		s.wantInUse(what)
		s.attempts++
		s.want(s.attempts <= 3, "%s has %d attempts outstanding", s.Name, s.attempts)
		s.reachIf(s.attempts == 3, "three attempts outstanding")
		if s.firstTry.IsZero() {
			s.firstTry = time.Now()
			for _, i := range s.After {
				s.want(s.servers[i].everSettled, "%s connects before %s, which it comes After", s.Name, s.servers[i].Name)
			}
		}
	})
	defer s.locked(func() { s.attempts-- })
	err := s.suffer(ctx)
	s.locked(func() {
		s.note("%s: %s returns %v", s.Name, what, err)
		if errors.Is(err, errMisconfigured) && inTime(ctx) && s.misconfigured.IsZero() {
			s.misconfigured = time.Now()
		}
	})
	return err
}

// wantInUse allows for a call that was set off in the instant of a switch or the closing.
func (s *server) wantInUse(what string) {
	s.note("%s: %s", s.Name, what)
	s.want(s.on || time.Now().Equal(s.switchedAt), "%s gets a %s while Off", s.Name, what)
	s.want(s.closing.IsZero() || time.Now().Equal(s.closing), "%s gets a %s after the closing began", s.Name, what)
}

func (s *server) build() (*client, error) {
	switch {
	case s.FaultyNew && s.Critical:
		return nil, errMisconfigured
	case s.FaultyNew:
		if err := s.attempt(context.Background(), "New"); err != nil {
			return nil, err
		}
	}
	return s.open(), nil
}

func (s *server) dial(ctx context.Context) (*client, error) {
	if err := s.attempt(ctx, "Dial"); err != nil {
		return nil, err
	}
	s.locked(func() { s.reachIf(!inTime(ctx), "a Dial that succeeds too late") })
	return s.open(), nil
}

func (s *server) open() *client {
	c := &client{opened: time.Now()}
	s.locked(func() {
		s.want(!s.Off || s.provided(), "%s is Off in its driver, and opens a client", s.Name)
		s.note("%s: opens client %d", s.Name, len(s.clients))
		s.clients = append(s.clients, c)
	})
	return c
}

func (s *server) check(ctx context.Context, c *client) error {
	s.locked(func() {
		s.want(c.closes == 0, "%s checks a closed client", s.Name)
		s.want(s.hook == nil || s.hook.StopOnly || !s.hook.started.IsZero(), "%s is checked before its constructor's hook has run", s.Name)
		s.want(s.hook == nil || s.hook.stops == 0 || s.hook.stopBegan.Equal(time.Now()), "%s is checked after its constructor's hook has stopped", s.Name)
		s.failedChecks++
	})
	err := s.attempt(ctx, "Check")
	s.locked(func() {
		if err == nil && inTime(ctx) {
			s.current, s.lastPass, s.failedChecks, s.everSettled = c, time.Now(), 0, true
		}
	})
	return err
}

func (s *server) recover(ctx context.Context, c *client) error {
	s.locked(func() {
		s.wantInUse("Recover")
		s.want(c.closes == 0, "%s recovers a closed client", s.Name)
		s.reach("Recover")
	})
	return s.suffer(ctx)
}

func (s *server) close(ctx context.Context, c *client) error {
	up, owed := s.statuses()[s.index].State == deps.Up, false
	s.locked(func() {
		s.note("%s: Close of client %d", s.Name, slices.Index(s.clients, c))
		c.closes++
		c.closed = time.Now()
		s.want(c.closes == 1, "%s closes a client twice", s.Name)
		if up && s.on && c == s.current && s.lastPass.After(s.switchedAt) {
			c.closedInUse = true
			s.wantTurnToClose()
			s.noteClosing(c.closed)
		}
		s.want(s.ending() || !c.bare, "%s closes a client that the graph holds", s.Name)
		s.reachIf(c.closedInUse && c.lastUsed.After(s.stopBegan.Add(s.DrainDelay+3*time.Second)) && len(c.calls) == 0, "a Close after a long call")
		owed = c.closedInUse && (s.served() || s.used)
		if !s.ending() || s.hasTime() {
			s.want(len(c.calls) == 0 || time.Since(slices.MaxFunc(c.calls, time.Time.Compare)) >= 30*time.Second,
				"%s closes a client under a running call", s.Name)
			s.reachIf(len(c.calls) > 0, "an old client closed after 30s")
		}
	})
	if owed {
		defer s.wantUncut(ctx, "the Close of "+s.Name)()
	}
	flushed := false // if it panics
	defer s.locked(func() { c.closeEnded, c.flushed = time.Now(), flushed })
	err := s.CloseFault.act(ctx, s.over)
	flushed = err == nil
	return err
}

// statuses has the zero Status for a dependency that has yet to be added. It
// must not be called under the world's lock.
func (w *world) statuses() []deps.Status {
	statuses := make([]deps.Status, len(w.servers))
	for _, status := range w.registry.Snapshot() {
		statuses[w.named[status.Name].index] = status
	}
	return statuses
}
