package properties

import (
	"context"
	"time"

	"github.com/readyfx/readyfx/deps"
)

// A consumer is the record of one Handle.Run. Unless it is broken, it has a message
// in hand whenever its intake ends.
type consumer struct {
	work   fault // on that message
	broken bool  // it fails before it has taken any

	idleSince       time.Time
	taking, working bool
	runs            int
	returned        bool
}

func (s *server) consume(handle *deps.Handle[*client], work fault) {
	record := &consumer{work: work, broken: work.Kind == refuses, idleSince: time.Now()}
	s.locked(func() { s.consumers = append(s.consumers, record) })
	s.spawn(func() {
		err := handle.Run(context.Background(), func(intake, work context.Context, c *client) error {
			defer s.enter(c, false)()
			defer s.locked(func() { record.working, record.idleSince = false, time.Now() })
			s.locked(func() {
				s.want(s.drained.IsZero() || s.drained.Equal(time.Now()), "a consumer of %s begins after the drain", s.Name)
				record.taking = !record.broken
				record.runs++
			})
			if record.broken {
				return errSick
			}
			<-intake.Done()
			s.locked(func() { record.taking, record.working = false, true; s.wantCauseToEndIntake(c) })
			defer s.wantUncut(work, "the work of a consumer of "+s.Name)()
			err := record.work.act(work, s.over)
			s.locked(func() {
				inDrain := s.served() && !s.serving()
				s.reachIf(inDrain && err == nil && time.Now().After(s.endOfDelay()), "a message finished after the delay")
				s.reachIf(inDrain && work.Err() != nil, "a message cut off")
			})
			return err
		})
		s.locked(func() {
			record.returned = true
			s.want(err == nil && s.ending(), "Run of %s returns %v, and not nil at the drain", s.Name, err)
		})
	})
}

// wantCauseToEndIntake allows the drain, a switch, and a client that is dialled again.
func (s *server) wantCauseToEndIntake(c *client) {
	replaced := s.Opener == byDial && !s.Recovers && (s.failedChecks > 0 || s.attempts == 3 || c != s.current)
	s.want(s.ending() || s.switchedAt.Equal(time.Now()) || !s.on || replaced, "the intake of %s ends for no reason", s.Name)
	s.reachIf(s.serving(), "an intake ended by a switch or a new client")
}

// wantConsumers judges them when nothing is in motion.
func (s *server) wantConsumers(now deps.Status) {
	for _, c := range s.consumers {
		switch {
		case !s.drained.IsZero() || now.State == deps.Stopped:
			s.want(!c.taking, "a consumer of %s takes messages in the drain", s.Name)
			s.want(c.returned || c.working, "Run of %s outlasts its work", s.Name)
		case now.State == deps.Off:
			s.want(!c.taking, "a consumer of %s takes messages while Off", s.Name)
		case now.State != deps.Up:
			s.reachIf(c.taking, "a consumer kept through Down")
		case s.ending():
		case time.Since(latest(now.Since, c.idleSince)) > s.MaxBackoff+logLag:
			s.want(c.taking || c.working, "%s is Up, and its consumer does not run", s.Name)
		case c.broken && time.Since(now.Since) > 4*s.MaxBackoff && c.runs > 3:
			s.want(now.Warning != nil, "a consumer of %s keeps failing, and there is no warning", s.Name)
			s.reach("a warning for a consumer")
		}
	}
}
