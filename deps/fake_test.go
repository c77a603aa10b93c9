package deps_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/readyfx/readyfx/deps"
)

var errRefused = errors.New("connection refused")

// conn is the client of a fake. Its id counts the fake's clients from 1.
type conn struct {
	id     int32
	closes atomic.Int32
	guard  *deps.Calls
}

type handle = deps.Handle[*conn]

// behaviour is what one of a fake's functions does.
type behaviour func(context.Context) error

func succeed(context.Context) error { return nil }
func panics(context.Context) error  { panic("driver bug") }

func fail(err error) behaviour { return func(context.Context) error { return err } }

// hang honours its context.
func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// stuck ignores its context, and returns when until ends.
func stuck(until context.Context) behaviour {
	return func(context.Context) error { return hang(until) }
}

// slow succeeds after d, and honours its context.
func slow(d time.Duration) behaviour {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// late succeeds after d, whatever its context says.
func late(d time.Duration) behaviour {
	return func(context.Context) error { time.Sleep(d); return nil }
}

// step is a scriptable driver function. By default it succeeds.
type step struct {
	mu        sync.Mutex
	behaviour behaviour
	began     []time.Time
	running   atomic.Int32
}

func (s *step) set(b behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

func (s *step) times() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.began[:len(s.began):len(s.began)]
}

func (s *step) calls() int { return len(s.times()) }

func (s *step) run(ctx context.Context) error {
	s.mu.Lock()
	b := s.behaviour
	s.began = append(s.began, time.Now())
	s.mu.Unlock()
	if b == nil {
		return nil
	}
	s.running.Add(1)
	defer s.running.Add(-1)
	return b(ctx)
}

// fake is a scriptable driver.
type fake struct {
	open, check, recover, close step

	opened, closed, closedTwice atomic.Int32
	checked                     atomic.Pointer[conn] // the last
}

func (f *fake) unclosed() int32 { return f.opened.Load() - f.closed.Load() }

func (f *fake) dial(ctx context.Context) (*conn, error) {
	if err := f.open.run(ctx); err != nil {
		return nil, err
	}
	return &conn{id: f.opened.Add(1)}, nil
}

// watching is a driver for deps.Provided.
func (f *fake) watching() deps.Driver[*conn] {
	return deps.Driver[*conn]{Check: func(ctx context.Context, c *conn) error {
		f.checked.Store(c)
		return f.check.run(ctx)
	}}
}

func (f *fake) dialling() deps.Driver[*conn] {
	d := f.watching()
	d.Dial = f.dial
	d.Close = func(ctx context.Context, c *conn) error {
		if c.closes.Add(1) > 1 {
			f.closedTwice.Add(1)
		}
		f.closed.Add(1)
		return f.close.run(ctx)
	}
	return d
}

func (f *fake) building() deps.Driver[*conn] {
	d := f.dialling()
	d.Dial, d.New = nil, func() (*conn, error) { return f.dial(context.Background()) }
	return d
}

func (f *fake) recovering() deps.Driver[*conn] {
	d := f.dialling()
	d.Recover = func(ctx context.Context, _ *conn) error { return f.recover.run(ctx) }
	return d
}

// returning is a handle's call with a fixed result.
func returning(err error) func(context.Context, *conn) error {
	return func(context.Context, *conn) error { return err }
}
