package watch

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"
)

// Driver is a deps.Driver without its type parameter. It is never changed once
// it is in use: a [Decorator] returns a changed copy.
type Driver struct {
	// Type is the type of the client, or of the refreshed value.
	Type reflect.Type

	// Open builds or dials a client. If it returns neither a client nor an
	// error, the dependency is Up, refuses calls, and is opened again next round.
	Open func(context.Context) (*Client, error)
	// Check, Recover and Close act on a client from Open. Only Recover may be nil.
	Check, Recover, Close func(context.Context, *Client) error
	// Watch, unless nil, attaches calls to a client, and reports whether it sees replies.
	Watch func(*Client, *Calls) bool
	// Guard, unless nil, has a client's calls admitted by calls.
	Guard func(*Client, *Calls) error
	// Placeholder, unless nil, builds a client that never connects.
	Placeholder func() *Client
	// Forward, unless nil, builds a client that takes a guard, and passes its calls on to a stub.
	Forward func(stub *Client) (*Client, error)
	// Benign recognises errors from a healthy server. It may be nil.
	Benign func(error) bool

	// Fetch takes the place of the functions above for a refreshed value. It
	// returns a pointer to the value, or nil to keep the current one.
	Fetch func(context.Context) (any, error)
	// Publish is given each result of Fetch that has come in time.
	Publish func(any)

	// Dials is set if Open takes I/O.
	Dials bool
	// IgnoresContext is set if the client's calls may outlast their context.
	IgnoresContext bool
	// Off is set if this configuration does not use the dependency.
	Off bool
	// Problem says why the driver cannot be used, with the remedy.
	Problem string
	// Substitute is set if the client stands in for the declared one, as in a test.
	// It is guarded where that can be done.
	Substitute bool
	// Given is the client, if somebody else builds and closes it.
	Given *Client
}

// Unwatched returns a copy that admits no trial calls, for a test in which the server's
// replies must not overrule a fault. A guard still finds its client watched.
func (d *Driver) Unwatched() *Driver {
	driver := *d
	driver.Watch = nil
	if d.Guard != nil && d.Watch != nil {
		driver.Guard = func(c *Client, calls *Calls) error {
			d.Watch(c, calls)
			return d.Guard(c, calls)
		}
	}
	return &driver
}

// Client holds an open client of any type T. It is safe for concurrent use.
type Client struct {
	opened any
	inUse  atomic.Value
	// unusable is why there is only a placeholder, or nil.
	unusable error
	// unguarded is why a substitute for a guarded client has taken no guard.
	unguarded atomic.Pointer[error]

	attached    atomic.Bool // Watch has been called for it.
	seesReplies atomic.Bool // It is what Watch returned.
	explain     atomic.Pointer[func(error) error]
	queued      func() int64 // It is nil unless the driver keeps contexts.
	overtaken   func(began time.Time) bool
	flush       atomic.Pointer[func(context.Context) error]
	wantsTrial  atomic.Pointer[func() bool]
	// ignoresContext is Driver.IgnoresContext for this client alone.
	ignoresContext atomic.Bool
	sharded        atomic.Bool
}

// NewClient returns the holder of the T that pointer points to.
func NewClient(pointer any) *Client {
	c := &Client{opened: pointer}
	c.inUse.Store(pointer)
	return c
}

// Opened returns the client as its driver opened it, which is the one to close.
func Opened[T any](c *Client) T { return *c.opened.(*T) }

// Value returns the opened client, for code that does not know its type.
func (c *Client) Value() reflect.Value { return reflect.ValueOf(c.opened).Elem() }

// InUse returns the client for checks and calls. It differs from the opened one
// if the graph decorates it.
func InUse[T any](c *Client) T { return *c.inUse.Load().(*T) }

// SetValue directs a session's checks and calls to value.
func SetValue[T any](s *Session, value T) { s.client.inUse.Store(&value) }
