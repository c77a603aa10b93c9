package properties

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

const (
	revision      = "r1"
	callTimeout   = time.Second
	maxConcurrent = 3
)

var errInvoke = errors.New("an invoke failed")

type settings struct{} // what From builds a driver from

func (w *world) options() []fx.Option {
	placed := []fx.Option{
		lifecycle.Module(lifecycle.Config{Revision: revision, DrainDelay: w.DrainDelay, MaxInFlight: w.MaxInFlight}),
		fx.Options(),
	}
	if w.InvokeFails {
		placed[1] = fx.Invoke(func() error { return errInvoke })
	}
	for _, s := range w.servers {
		declaration := s.declare()
		if s.InModule {
			declaration = fx.Module(s.Name, declaration)
		}
		placed = append(placed, declaration)
	}
	for _, p := range w.Hooks {
		placed = append(placed, fx.Invoke(func(lc fx.Lifecycle) { w.appendHook(lc, p, nil) }))
	}

	options := []fx.Option{
		fx.NopLogger,
		fx.Provide(func() (*slog.Logger, settings) { return slog.New(w.log), settings{} }),
		fx.Module("observer", fx.Invoke(w.observe)), // the first invoke of all
	}
	for _, i := range w.Order {
		options = append(options, placed[i])
	}
	if w.Admin {
		options = append(options, admin.Module(admin.Config{}),
			fx.Invoke(func(h *admin.Handler) { w.locked(func() { w.admin = h }) }))
	}
	return options
}

func (w *world) observe(service *lifecycle.Service, registry *deps.Registry) {
	w.service, w.registry, w.routes = service, registry, service.Wrap(http.HandlerFunc(w.handle))
	registry.Subscribe(w.onChange)
	w.spawn(func() {
		select {
		case <-service.Draining():
			w.locked(func() { w.drained = time.Now(); w.note("the drain begins") })
		case <-w.over:
		}
	})
}

func (s *server) policy() []deps.Option {
	options := []deps.Option{
		deps.Named(), deps.CheckEvery(s.CheckEvery), deps.AttemptTimeout(s.Attempt),
		deps.DownAfter(s.DownAfter), deps.Backoff(250*ms, s.MaxBackoff),
	}
	for _, i := range s.After {
		options = append(options, deps.After(s.servers[i].Name))
	}
	if s.Eager {
		options = append(options, deps.Eager())
	}
	if s.FailsReadiness {
		options = append(options, deps.FailsReadiness())
	}
	if s.Breaker {
		options = append(options, deps.Breaker(breaker.Config{
			Timeout: callTimeout, MaxConcurrent: maxConcurrent, Failures: 2, OpenFor: 500 * ms, OnChange: s.onCircuit,
		}))
	}
	return options
}

func (s *server) declare() fx.Option {
	if s.Route == viaAdd {
		return fx.Invoke(s.add)
	}
	tag := fmt.Sprintf("name:%q", s.Name)
	var options []fx.Option
	var source deps.Source[*client] = s.driver()
	switch {
	case s.provided():
		source = deps.Provided(s.driver())
		options = append(options, fx.Provide(fx.Annotated{Name: s.Name, Target: s.provide}))
	case s.Route == viaFrom:
		source = deps.From(func(settings) deps.Driver[*client] { return s.driver() })
	}
	if s.Critical {
		options = append(options, deps.Critical(s.Name, s.Timeout, source, s.policy()...))
	} else {
		options = append(options, deps.Optional(s.Name, source, s.policy()...))
	}
	if s.Critical && !s.Off && (s.Eager || s.Opener == byNew) {
		return fx.Options(append(options, fx.Invoke(fx.Annotate(s.takeBare, fx.ParamTags(tag, tag))))...)
	}
	return fx.Options(append(options, fx.Invoke(fx.Annotate(s.take, fx.ParamTags(tag))))...)
}

func (s *server) add(registry *deps.Registry) (err error) {
	var handle *deps.Handle[*client]
	if s.Critical {
		handle, err = deps.AddCritical(registry, s.Name, s.Timeout, s.driver(), s.policy()...)
	} else {
		handle, err = deps.AddOptional(registry, s.Name, s.driver(), s.policy()...)
	}
	if err == nil {
		s.take(handle)
	}
	return err
}

func (s *server) take(handle *deps.Handle[*client]) {
	s.locked(func() {
		s.handle = handle
		s.want(!s.Eager || s.everSettled, "%s is Eager, and is handed out before it is Up", s.Name)
	})
}

func (s *server) takeBare(handle *deps.Handle[*client], c *client) {
	s.take(handle)
	s.locked(func() {
		c.bare = true
		s.want(c.closes == 0, "the graph gets a closed client of %s", s.Name)
	})
}

func (s *server) provide(lc fx.Lifecycle) *client {
	c := s.open()
	s.appendHook(lc, s.Hook, s)
	return c
}

// A hook is the record of one of the application's own.
type hook struct {
	hookPlan
	owner                 *server // if it starts a Provided client
	began, started, ended time.Time
	failed                bool
	stops                 int
	stopBegan, stopEnded  time.Time
}

func (w *world) appendHook(lc fx.Lifecycle, p hookPlan, owner *server) {
	h := &hook{hookPlan: p, owner: owner}
	var n int
	w.locked(func() {
		n, w.hooks = len(w.hooks), append(w.hooks, h)
		if owner != nil {
			owner.hook = h
		}
	})
	given := fx.Hook{OnStop: func(ctx context.Context) error {
		w.locked(func() {
			w.note("hook %d: OnStop", n)
			w.wantTurnToStop(n)
			h.stops++
			h.stopBegan = time.Now()
		})
		defer w.wantUncut(ctx, fmt.Sprint("the OnStop of hook ", n))()
		defer w.locked(func() { h.stopEnded = time.Now() })
		return p.Stop.act(ctx, w.over)
	}}
	if !p.StopOnly {
		given.OnStart = func(ctx context.Context) error {
			w.locked(func() { w.note("hook %d: OnStart", n); h.began = time.Now() })
			failed := true // if it panics
			defer w.locked(func() {
				w.reachIf(p.Start.Kind == cleansUp && failed && w.hasTime(), "an OnStart hook that cleans up")
				if h.ended, h.failed = time.Now(), failed; !failed {
					h.started = time.Now()
				}
			})
			err := p.Start.act(ctx, w.over)
			failed = err != nil
			return err
		}
	}
	lc.Append(given)
}
