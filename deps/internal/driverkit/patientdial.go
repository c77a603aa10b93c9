package driverkit

import (
	"context"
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
