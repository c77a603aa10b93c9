package redisdep

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/sockets"
	"github.com/readyfx/readyfx/deps/internal/wiring"
	"github.com/readyfx/readyfx/internal/watch"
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
type state[C anyClient] struct {
	kind[C]
	client C
	hook   *hook
	// open is nil unless the driver has built the client.
	open *sockets.Set
}

func (k kind[C]) wired() wiring.Kind[C, state[C]] {
	return wiring.Kind[C, state[C]]{
		Name:  "redis",
		Adopt: func(client C) *state[C] { return &state[C]{k, client, &hook{checker: k.newChecker(client)}, nil} },
		Check: (*state[C]).check, Watch: (*state[C]).watch, Guard: (*state[C]).guard, Close: (*state[C]).close,
		Placeholder: k.placeholder, Benign: benign,
		// By default go-redis ends a read only at its own ReadTimeout, and never on cancellation.
		IgnoresContext: true,
	}
}

// building returns a driver that builds its clients with build. The close ends the sockets
// that build has had [tracked].
func (k kind[C]) building(build func(*sockets.Set) (C, *hook, error)) deps.Driver[C] {
	return k.wired().Building(func() (C, *state[C], error) {
		open := new(sockets.Set)
		client, hook, err := build(open)
		if err == nil {
			client.AddHook(hook)
		}
		return client, &state[C]{k, client, hook, open}, err
	})
}

func (s *state[C]) check(ctx context.Context) error {
	err := s.hook.checker.Check(ctx)
	if cluster, ok := s.hook.checker.(*clusterChecker); ok {
		s.hook.calls.Load().SetSharded(cluster.isSharded())
	}
	return err
}

func (s *state[C]) watch(calls *watch.Calls) (seesReplies bool) {
	if earlier := s.hook.calls.Swap(calls); s.open == nil && earlier == nil {
		s.client.AddHook(s.hook)
	}
	return true
}

func (s *state[C]) guard(calls *watch.Calls) error {
	s.watch(calls)
	s.hook.guarded.Store(true)
	if s.open != nil && calls.Timeout() > 0 {
		// The breaker's Timeout has no other way to end a read. Without one, a late reply is kept, as the plain client keeps it.
		s.honourDeadlines(s.client)
	}
	if s.guardMore != nil {
		s.guardMore(s.client, s.hook)
	}
	return nil
}

// close has nothing to flush, since go-redis buffers no writes.
func (s *state[C]) close(ctx context.Context) error {
	s.hook.checker.Close()
	if s.open != nil {
		// A failover client's Close waits for a lookup, which only closing its socket ends.
		ctx, cancel := context.WithTimeout(ctx, min(driverkit.Remaining(ctx)/2, lookupGrace))
		defer cancel()
		defer context.AfterFunc(ctx, s.open.Close)()
		defer s.open.Close()
	}
	if err := s.client.Close(); !diagnose.IsAny(err, redis.ErrClosed, net.ErrClosed) {
		return diagnose.Name("redis", err)
	}
	return nil
}

// lookupGrace is how long a close waits for go-redis before it closes the sockets itself.
const lookupGrace = 500 * time.Millisecond
