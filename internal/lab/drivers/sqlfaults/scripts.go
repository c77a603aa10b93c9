package sqlfaults

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/readyfx/readyfx/deps"
	lab "github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// Restrict leaves out the forms for which keep is false. Call it before Start.
func Restrict[T any](tw *lab.Twins[T], keep func(lab.Form) bool) {
	only := tw.Library.Only
	tw.Library.Only = func(f lab.Form) bool { return keep(f) && (only == nil || only(f)) }
}

// Untimed reports whether a form lets its calls take as long as they like.
func Untimed(f lab.Form) bool { return f.Access != lab.Handle || !f.Optional }

func says(s deps.Status, words string) bool {
	return strings.Contains(fmt.Sprint(s.Err, s.Warning), words)
}

// alterUsers changes every twin's user.
func (s suite[T]) alterUsers(tw *lab.Twins[T], format string) {
	tw.Change(func() {
		for _, twin := range tw.All {
			lab.Must(tw.T, s.shared.Admin(fmt.Sprintf(format, twin.ID)))
		}
	})
}

// hold takes n connections of every twin. release fails a twin whose connections have been cut.
func (s suite[T]) hold(tw *lab.Twins[T], n int) (release func()) {
	var releases []func()
	for _, twin := range tw.All {
		var client T
		lab.Must(tw.T, twin.Do(tw.T.Context(), func(_ context.Context, c T) error { client = c; return nil }))
		for range n {
			giveBack, err := s.Hold(lab.Within(tw.T, 3*lab.Patience), client)
			lab.Must(tw.T, err)
			releases = append(releases, func() {
				if err := giveBack(); err != nil {
					twin.Failf("a connection in use was cut: %v", err)
				}
			})
		}
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

// logsIn reports whether a form's checks can log in by themselves.
func (s suite[T]) logsIn(f lab.Form) bool { return !f.Provided || !s.OnlyPool }

func (s suite[T]) readOnly(tw *lab.Twins[T]) {
	server := s.Start(tw.T)
	tw.Library = s.library(0, server)
	tw.Start()
	tw.Change(func() { lab.Must(tw.T, server.Admin(s.ReadOnly...)) })
	tw.Send(lab.Traffic[T]{Call: s.call(Read)})
	tw.Send(lab.Traffic[T]{Every: 300 * time.Millisecond, Uncompared: true})
	tw.WantWarning("read-only")
	tw.Wait(8 * time.Second)
	tw.WantWarning("primary")
	lab.Must(tw.T, server.Admin(s.Writable...))
	tw.WantHealthy()
}

func (s suite[T]) demoted(tw *lab.Twins[T]) {
	old := s.Start(tw.T)
	tw.Library = s.library(0, old, s.shared)
	tw.Start()
	s.hold(tw, 2)()
	tw.Inflict(func(p *faultproxy.Proxy) { p.MoveTo(s.shared.Addr) })
	lab.Must(tw.T, old.Admin(s.ReadOnly...))
	tw.Send(lab.Traffic[T]{Call: s.call(Read)})
	tw.Send(lab.Traffic[T]{Uncompared: true})
	tw.Wait(14 * time.Second)
	for _, twin := range tw.All[1:] {
		for range 3 {
			if err := twin.Do(tw.T.Context(), func(ctx context.Context, c T) error { return s.Exec(ctx, c, Write) }); err != nil {
				twin.Failf("writes have not resumed: %v", err)
			}
		}
	}
	tw.WantHealthy()
}

func (s suite[T]) rotatedWhileIdle(tw *lab.Twins[T]) {
	tw.Start()
	s.hold(tw, 2)()
	s.alterUsers(tw, s.ChangePassword)
	tw.WantStatus("a Warning about logins", func(f lab.Form, status deps.Status) bool {
		return !s.logsIn(f) || says(status, "new logins fail") && says(status, "check the credentials")
	})
	tw.Send(lab.Traffic[T]{Count: 3})
	tw.Wait(3 * time.Second)
}

func (s suite[T]) rotatedWhileBusy(tw *lab.Twins[T]) {
	tw.Start()
	release := s.hold(tw, 2)
	s.alterUsers(tw, s.ChangePassword)
	tw.WantWarning("new logins fail")
	tw.Wait(6 * time.Second)
	release()
	tw.Send(lab.Traffic[T]{Count: 3})
	tw.Wait(3 * time.Second)
}

// connectionLimit has the service use both of the connections that it may have.
func (s suite[T]) connectionLimit(tw *lab.Twins[T]) {
	tw.Start()
	s.alterUsers(tw, s.AllowTwoConnections)
	tw.Wait(11 * time.Second) // The checks of a pool at rest take a connection of their own.
	for range 8 {
		tw.Send(lab.Traffic[T]{Call: s.call(fmt.Sprintf(s.Sleep, 1.0)), Every: -1, Count: 2})
		tw.Finish()
	}
}

func (s suite[T]) leaked(tw *lab.Twins[T]) {
	tw.Library = s.library(2, s.shared)
	tw.Start()
	release := s.hold(tw, 2)
	tw.WantWarning("leaked")
	tw.Wait(6 * time.Second)
	release()
	tw.WantHealthy()
}

func (s suite[T]) frozenWhileFull(tw *lab.Twins[T]) {
	tw.Library = s.library(2, s.shared)
	tw.Start()
	release := s.hold(tw, 2)
	tw.Inflict((*faultproxy.Proxy).Freeze)
	tw.WantStatus("an outage, or else a Warning of one", func(f lab.Form, status deps.Status) bool {
		if s.logsIn(f) {
			return status.State == deps.Down
		}
		return status.State == deps.Up && says(status, "frozen") && says(status, "SetMaxOpenConns")
	})
	tw.Restore()
	release()
	tw.WantHealthy()
}

func (s suite[T]) longCalls(tw *lab.Twins[T]) {
	tw.Library = s.library(2, s.shared)
	Restrict(tw, Untimed)
	tw.Start()
	tw.Send(lab.Traffic[T]{Call: s.call(fmt.Sprintf(s.Sleep, 8.0)), Every: -1, Count: 4, Deadline: lab.Patience})
	tw.Send(lab.Traffic[T]{Count: 5, Deadline: lab.Patience})
	tw.WantWarning("slow calls")
	tw.Finish()
	tw.WantHealthy()
}

func (s suite[T]) growsWhileFrozen(tw *lab.Twins[T]) {
	Restrict(tw, func(f lab.Form) bool { return f.Access == lab.Bare })
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).Freeze)
	tw.Send(lab.Traffic[T]{Every: 250 * time.Millisecond, Count: 28, Deadline: 2 * lab.Patience})
	tw.WantStatus("the pool's growth", func(_ lab.Form, status deps.Status) bool {
		return says(status, "has no limit") && says(status, "SetMaxOpenConns")
	})
	tw.Restore()
	tw.Finish()
	tw.WantHealthy()
}
