// Package wiring makes a driver's two forms, Driver and Provided, out of the state that the driver
// keeps for each client. One driver may serve several applications, so it has a state for each.
package wiring

import (
	"context"
	"net"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/watch"
)

// Kind describes the clients of type C, for each of which a driver keeps an S.
type Kind[C comparable, S any] struct {
	// Name begins the error of a client that cannot be built.
	Name string
	// Adopt returns the state of a client that was built elsewhere, as by the graph or a decorator.
	Adopt func(C) *S
	// Life returns a context that ends when the client is closed, by anybody. Its state is then
	// forgotten. It is nil if the library does not tell.
	Life func(*S) context.Context

	// The rest are the fields of [deps.Driver], given the client's state. Recover and Guard may be nil.
	Check, Recover, Close func(*S, context.Context) error
	Watch                 func(*S, *watch.Calls) (seesReplies bool)
	Guard                 func(*S, *watch.Calls) error
	Placeholder           func() C
	Benign                func(error) bool
	IgnoresContext        bool
}

// Provided returns the source for a client that the graph builds and closes.
func (k Kind[C, S]) Provided() deps.Source[C] {
	driver := (&states[C, S]{kind: k}).driver()
	driver.Close, driver.Placeholder = nil, nil
	return deps.Provided(driver)
}

// Building returns a driver whose clients come from build, which waits for no server. So its error is
// Misconfigured, unless a lookup in DNS has failed.
func (k Kind[C, S]) Building(build func() (C, *S, error)) deps.Driver[C] {
	all := &states[C, S]{kind: k}
	driver := all.driver()
	driver.New = func() (C, error) {
		client, err := all.add(build())
		if err = diagnose.Name(k.Name, err); diagnose.Has[*net.DNSError](err) {
			return client, err
		}
		return client, deps.Misconfigured(err)
	}
	return driver
}

// Dialing returns a driver whose clients come from dial, which words its own errors.
func (k Kind[C, S]) Dialing(dial func(context.Context) (C, *S, error)) deps.Driver[C] {
	all := &states[C, S]{kind: k}
	driver := all.driver()
	driver.Dial = func(ctx context.Context) (C, error) { return all.add(dial(ctx)) }
	return driver
}

// states holds the state of each of one driver's open clients.
type states[C comparable, S any] struct {
	kind Kind[C, S]
	open driverkit.Clients[C, S]
}

func (all *states[C, S]) driver() deps.Driver[C] {
	k := all.kind
	of := func(client C) *S { return all.getOrAdd(client, k.Adopt) }
	driver := deps.Driver[C]{
		Check: func(ctx context.Context, client C) error { return k.Check(of(client), ctx) },
		Watch: func(client C, calls *deps.Calls) bool { return k.Watch(of(client), (*watch.Calls)(calls)) },
		Close: func(ctx context.Context, client C) error {
			defer all.open.Remove(client)
			return k.Close(of(client), ctx)
		},
		Placeholder: k.Placeholder, Benign: k.Benign, IgnoresContext: k.IgnoresContext,
	}
	if k.Recover != nil {
		driver.Recover = func(ctx context.Context, client C) error { return k.Recover(of(client), ctx) }
	}
	if k.Guard != nil {
		driver.Guard = func(client C, calls *deps.Calls) error { return k.Guard(of(client), (*watch.Calls)(calls)) }
	}
	return driver
}

// add takes the results of opening a client.
func (all *states[C, S]) add(client C, state *S, err error) (C, error) {
	if err == nil {
		all.getOrAdd(client, func(C) *S { return state })
	}
	return client, err
}

func (all *states[C, S]) getOrAdd(client C, newState func(C) *S) *S {
	return all.open.GetOrAdd(client, func() *S {
		state := newState(client)
		if life := all.kind.Life; life != nil {
			context.AfterFunc(life(state), func() { all.open.Remove(client) })
		}
		return state
	})
}
