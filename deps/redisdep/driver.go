package redisdep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

type anyClient interface {
	comparable
	io.Closer
	AddHook(redis.Hook)
}

// A kind holds what differs between the types of client.
type kind[C anyClient] struct {
	newChecker  func(C) checker
	placeholder func() C
	// honourDeadlines sets ContextTimeoutEnabled on a client that has not been used.
	honourDeadlines func(C)
	// guardMore, if set, guards the calls that pass by the client's own hooks.
	guardMore func(C, *hook)
}

var (
	singleClients = kind[*redis.Client]{
		newChecker: newClientChecker, placeholder: placeholder,
		honourDeadlines: func(client *redis.Client) { client.Options().ContextTimeoutEnabled = true },
	}
	clusterClients = kind[*redis.ClusterClient]{
		newChecker: newClusterChecker, placeholder: clusterPlaceholder, guardMore: guardTransactions,
		honourDeadlines: func(client *redis.ClusterClient) { client.Options().ContextTimeoutEnabled = true },
	}
)

// state is what a driver keeps for one client.
type state struct {
	hook *hook
	// open is nil unless the driver has built the client.
	open *sockets.Set
}

// driver serves the clients of one declaration.
type driver[C anyClient] struct {
	kind[C]
	adding sync.Mutex
	states driverkit.Clients[C, state]
}

// provided returns the source for a client that the graph builds.
func (k kind[C]) provided() deps.Source[C] {
	return deps.Provided((&driver[C]{kind: k}).watching())
}

// building returns a driver that builds its clients with build. The close ends the sockets
// that build has had [tracked].
func (k kind[C]) building(build func(*sockets.Set) (C, *hook, error)) deps.Driver[C] {
	d := &driver[C]{kind: k}
	driver := d.watching()
	driver.Close, driver.Placeholder = d.close, k.placeholder
	driver.New = func() (C, error) {
		open := new(sockets.Set)
		client, hook, err := build(open)
		if err != nil {
			return client, deps.Misconfigured(fmt.Errorf("redis: %w", err))
		}
		client.AddHook(hook)
		d.states.Add(client, &state{hook: hook, open: open})
		return client, nil
	}
	return driver
}

func (d *driver[C]) watching() deps.Driver[C] {
	return deps.Driver[C]{
		Check: func(ctx context.Context, client C) error { return d.stateOf(client).hook.checker.Check(ctx) },
		Watch: d.watch, Guard: d.guard, Benign: benign,
		// By default go-redis ends a read only at its own ReadTimeout, and never on cancellation.
		IgnoresContext: true,
	}
}

// stateOf also serves a client that was built elsewhere, such as by a decorator.
func (d *driver[C]) stateOf(client C) *state {
	d.adding.Lock()
	defer d.adding.Unlock()
	s := d.states.Get(client)
	if s == nil {
		s = &state{hook: &hook{checker: d.newChecker(client)}}
		d.states.Add(client, s)
	}
	return s
}

func (d *driver[C]) watch(client C, calls *deps.Calls) (seesReplies bool) {
	s := d.stateOf(client)
	if earlier := s.hook.calls.Swap(calls); s.open == nil && earlier == nil {
		client.AddHook(s.hook)
	}
	return true
}

func (d *driver[C]) guard(client C, calls *deps.Calls) error {
	s := d.stateOf(client)
	d.watch(client, calls)
	s.hook.guarded.Store(true)
	if s.open != nil {
		// A handle stops waiting at its caller's deadline, and a guarded client has no other way to.
		d.honourDeadlines(client)
	}
	if d.guardMore != nil {
		d.guardMore(client, s.hook)
	}
	return nil
}

// close has nothing to flush, since go-redis buffers no writes.
func (d *driver[C]) close(ctx context.Context, client C) error {
	if s := d.states.Remove(client); s != nil {
		s.hook.checker.Close()
		if s.open != nil {
			// A failover client's Close waits for a lookup, which only closing its socket ends.
			ctx, cancel := context.WithTimeout(ctx, min(driverkit.Remaining(ctx)/2, lookupGrace))
			defer cancel()
			defer context.AfterFunc(ctx, s.open.Close)()
			defer s.open.Close()
		}
	}
	err := client.Close()
	if errors.Is(err, redis.ErrClosed) || errors.Is(err, net.ErrClosed) {
		return nil
	}
	return diagnose.Name("redis", err)
}

// lookupGrace is how long a close waits for go-redis before it closes the sockets itself.
const lookupGrace = 500 * time.Millisecond
