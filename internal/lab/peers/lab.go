package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// patience bounds every wait.
const patience = time.Minute

// effort says how much to measure.
type effort struct {
	duration     time.Duration // A comparison takes at least this long.
	rounds       int           // A comparison has at least this many rounds.
	dependencies []int         // They ascend, and the last two are a factor of ten apart.
	overload     time.Duration // Each load of the overload section lasts this long.
	chart        string        // It is the file for that section's chart, if one is wanted.
}

func (e effort) most() int { return e.dependencies[len(e.dependencies)-1] }

// A lab is to a section what a testing.B is to a benchmark.
type lab struct {
	effort
	*report
	cleanups []func()
	wrong    atomic.Pointer[string]
}

// abort carries an error from [must] to [runSection].
type abort struct{ error }

func must(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func runSection(s section, size effort, report *report) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.error
		default:
			panic(r)
		}
	}()
	l := &lab{effort: size, report: report}
	defer l.cleanUp()
	s.measure(l)
	return nil
}

func (l *lab) cleanup(fn func()) { l.cleanups = append(l.cleanups, fn) }

// cleanUp runs the clean-ups in reverse, also if one of them aborts.
func (l *lab) cleanUp() {
	for _, cleanup := range l.cleanups {
		defer cleanup()
	}
}

// expect voids the measurement under way unless ok. Any goroutine may call it.
func (l *lab) expect(ok bool, otherwise string) {
	if !ok {
		l.wrong.Store(new(otherwise))
	}
}

func (l *lab) checkAnswers() {
	if wrong := l.wrong.Load(); wrong != nil {
		must(fmt.Errorf("the measurement is void: %s", *wrong))
	}
}

func within(fn func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	must(fn(ctx))
}

func await(what string, happened func() bool) {
	for began := time.Now(); !happened(); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			must(fmt.Errorf("waited %v for %s", patience, what))
		}
	}
}

// A client stands for a dependency's. It has a size so that each has an address of its own.
type client struct{ _ int }

func pass(context.Context) error { return nil }

func driver(check func(context.Context) error) deps.Driver[*client] {
	return deps.Driver[*client]{
		New:   func() (*client, error) { return new(client), nil },
		Check: func(ctx context.Context, _ *client) error { return check(ctx) },
	}
}

func dialler(dial func(context.Context) error) deps.Driver[*client] {
	d := driver(pass)
	d.New, d.Dial = nil, func(ctx context.Context) (*client, error) { return new(client), dial(ctx) }
	return d
}

// A wiring puts one named dependency in a graph.
type wiring func(name string) fx.Option

func critical(d deps.Driver[*client], opts ...deps.Option) wiring {
	opts = append(opts, deps.Named())
	return func(name string) fx.Option { return deps.Critical(name, patience, d, opts...) }
}

func optional(d deps.Driver[*client], opts ...deps.Option) wiring {
	opts = append(opts, deps.Named())
	return func(name string) fx.Option { return deps.Optional(name, d, opts...) }
}

// plain is fx's usual wiring: a constructor that connects in OnStart, and an invoke that needs it.
func plain(connect func(context.Context) error) wiring {
	return func(name string) fx.Option {
		return fx.Options(
			fx.Provide(fx.Annotated{Name: name, Target: func(lc fx.Lifecycle) *client {
				lc.Append(fx.Hook{OnStart: connect, OnStop: pass})
				return new(client)
			}}),
			fx.Invoke(fx.Annotate(func(*client) {}, fx.ParamTags(fmt.Sprintf("name:%q", name)))))
	}
}

func nameOf(i int) string { return "dependency-" + strconv.Itoa(i) }

func (w wiring) times(n int) fx.Option {
	options := make([]fx.Option, n)
	for i := range options {
		options[i] = w(nameOf(i))
	}
	return fx.Options(options...)
}

func newPlainApp(options ...fx.Option) *fx.App {
	app := fx.New(fx.NopLogger, fx.StartTimeout(2*patience), fx.Options(options...))
	must(app.Err())
	return app
}

func newApp(addr string, options ...fx.Option) *fx.App {
	return newPlainApp(fx.Supply(slog.New(slog.DiscardHandler)),
		lifecycle.Module(lifecycle.Config{Addr: addr, DrainDelay: -1}), fx.Options(options...))
}

// A service is a running application with metrics on.
type service struct {
	*lifecycle.Service
	admin *admin.Handler
}

// serve starts a service that stops with the section.
func (l *lab) serve(options ...fx.Option) service {
	var s service
	app := newApp("127.0.0.1:0", admin.Module(admin.Config{}), fx.Populate(&s.Service, &s.admin), fx.Options(options...))
	within(app.Start)
	l.cleanup(func() { within(app.Stop) })
	return s
}

// mustHaveCounted shows that the metrics were on, and that calls took the path
// that they were meant to. The pattern matches a series up to its value.
func (s service) mustHaveCounted(pattern string) {
	w := httptest.NewRecorder()
	s.admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !regexp.MustCompile(`(?m)^` + pattern + ` [1-9]`).Match(w.Body.Bytes()) {
		must(fmt.Errorf("/metrics has counted nothing for %s", pattern))
	}
}
