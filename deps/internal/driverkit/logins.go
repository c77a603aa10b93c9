package driverkit

import (
	"context"
	"fmt"

	"github.com/readyfx/readyfx/internal/watch"
)

// PatientDial returns a driver's Dial that also gets through to a server whose logins take longer
// than an attempt. The first dial goes on after its attempt, and a later attempt takes its result.
// Each of those dials too, since a new dial is the first to reach a server that has just come back.
// discard closes a client that no attempt has taken.
func PatientDial[T any](dial func(context.Context) (T, error), discard func(T)) func(context.Context) (T, error) {
	type firstDial struct {
		*Pending
		client T
		cancel context.CancelFunc
		keep   func() bool // It reports whether the client has been saved from discard.
	}
	var firsts Clients[context.Context, firstDial] // There is one for each watcher, by its lifetime.

	return func(ctx context.Context) (none T, _ error) {
		lifetime, isNew := Lifetime(ctx), false
		first := firsts.GetOrAdd(lifetime, func() *firstDial {
			isNew = true
			dialCtx, cancel := context.WithCancel(lifetime)
			f := &firstDial{cancel: cancel}
			f.Pending = Begin(func() (err error) {
				f.client, err = dial(dialCtx)
				return err
			})
			f.keep = context.AfterFunc(dialCtx, func() {
				if lifetime.Err() != nil {
					firsts.Remove(lifetime)
				}
				if f.Err() == nil {
					discard(f.client)
				}
			})
			return f
		})
		finish := func() {
			firsts.Remove(lifetime)
			first.cancel()
		}

		ctx, cancel := ForCheck(ctx)
		defer cancel()
		if isNew {
			if !first.Wait(ctx) {
				return none, ctx.Err()
			}
		} else if !first.Ended() {
			go func() {
				if first.Wait(ctx) {
					cancel()
				}
			}()
			client, err := dial(ctx)
			if err == nil {
				finish()
			}
			if err == nil || !first.Ended() {
				return client, err
			}
		}
		defer finish()
		if !first.keep() {
			return none, context.Canceled
		}
		return first.client, first.Err()
	}
}

// loginEvery is how many checks pass between two logins, which is a minute by default.
const loginEvery = 12

// LoginProbe finds a server that answers an open connection but refuses new ones, as after a rotated
// password. The zero value is ready. It is not safe for concurrent use.
type LoginProbe struct {
	checks  int
	running *Pending
	err     error
}

// Warning is called by each check that has passed, and reports the last login if that has failed.
// Now and then it begins another, for which no check waits.
func (p *LoginProbe) Warning(ctx context.Context, login func(context.Context) error) error {
	if p.running != nil && p.running.Ended() {
		p.running, p.err = nil, p.running.Err()
	}
	lifetime := Lifetime(ctx)
	if p.checks++; p.running == nil && lifetime != ctx && (p.checks >= loginEvery || p.err != nil) {
		p.checks, p.running = 0, Begin(func() error {
			if err := login(lifetime); lifetime.Err() == nil {
				return err
			}
			return nil
		})
	}
	if p.err == nil {
		return nil
	}
	// The cause is not wrapped, since its marks must not be the check's.
	return watch.Warning(fmt.Errorf("its open connection works, but a new one fails: %s", p.err.Error()))
}
