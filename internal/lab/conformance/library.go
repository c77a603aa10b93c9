package conformance

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// A Library describes one client library, and its driver, to the twin tests. Its functions must be
// safe for concurrent use, and must not end the test: they run on goroutines of their own.
type Library[T any] struct {
	// Servers are the addresses of the servers that the scenarios share.
	Servers []string
	// Prepare, if set, makes what a twin needs on the server, such as its topic.
	Prepare func(*Route) error

	// Plain builds the library's client at its defaults. Close closes it as a careful service would,
	// after a flush. The Provided forms are built and closed by these too.
	Plain func(*Route) (T, error)
	Close func(context.Context, T) error
	// Driver returns readyfx's driver at its defaults.
	Driver func(*Route) deps.Driver[T]
	// Provided returns the source that watches a plain client. If it is nil, those forms are left out.
	Provided func(*Route) deps.Source[T]
	// Guards says that the driver takes deps.Guarded, and GuardsProvided that Provided does too.
	Guards, GuardsProvided bool
	// Only, if set, selects the forms to run.
	Only func(Form) bool

	// Call makes one call as a service would, by preference a write. It sends the request's payload.
	Call func(context.Context, T, Request) error
	// Stored is for a client that buffers writes, so that nil from Call proves nothing. It returns
	// the numbers of the twin's requests that the server has, with any repeats. It is polled.
	Stored func(*Route) []int

	// Consume and Publish take the place of Call, to test a subscriber. Publish sends a request
	// straight to the server, past the proxies. Consume is a function for [deps.Handle.Run] that reports
	// each request's number. On a bare client it is called again whenever it returns early.
	Consume func(intake, work context.Context, client T, route *Route, handled func(number int)) error
	Publish func(context.Context, Request) error

	// Benign are calls that fail though the server is healthy, by name: bad input, or an
	// application's error inside a transaction.
	Benign map[string]func(context.Context, T, Request) error
	// Slow, if set, is a call that takes three seconds or more, while the server answers others.
	Slow func(context.Context, T, Request) error

	// Every is the usual time between calls. The default is 500ms.
	Every time.Duration
	// Adjust, if set, may change each scenario before it runs, such as to skip it.
	Adjust func(*Scenario[T])
}

// countsAtServer reports whether a call that returned nil may still be lost.
func (l *Library[T]) countsAtServer() bool { return l.Stored != nil || l.Consume != nil }

// forms returns the forms of readyfx that the library has.
func (l *Library[T]) forms() []Form {
	return slices.DeleteFunc([]Form{
		{Access: Bare},
		{Access: Handle},
		{Access: Handle, Optional: true},
		{Access: Guarded, Optional: true},
		{Access: Bare, Provided: true},
		{Access: Handle, Provided: true, Optional: true},
		{Access: Guarded, Provided: true},
	}, func(f Form) bool {
		guards := l.Guards && (!f.Provided || l.GuardsProvided)
		return f.Provided && l.Provided == nil || f.Access == Guarded && !guards || l.Only != nil && !l.Only(f)
	})
}

// Access is how a service reaches its client.
type Access string

// The ways to a client.
const (
	Plain   Access = "plain" // There is no readyfx.
	Bare    Access = "bare"
	Handle  Access = "handle"
	Guarded Access = "guarded"
)

// A Form is one way to declare and use a dependency.
type Form struct {
	Access             Access
	Provided, Optional bool
}

// String returns a name such as "built optional handle".
func (f Form) String() string {
	if f.Access == Plain {
		return string(Plain)
	}
	words := []string{"built", "critical", string(f.Access)}
	if f.Provided {
		words[0] = "provided"
	}
	if f.Optional {
		words[1] = "optional"
	}
	return strings.Join(words, " ")
}

func (f Form) mayRefuse() bool  { return f.Access == Handle || f.Access == Guarded }
func (f Form) hasTimeout() bool { return f.Access == Handle && f.Optional }

// A Route is one twin's way to the servers.
type Route struct {
	// T is the scenario's test, for clean-ups.
	T *testing.T
	// ID is unique in the process, and fit to name a key, a table or a topic.
	ID   string
	Form Form
	// Proxies has one proxy for each of Servers.
	Servers []string
	Proxies []*faultproxy.Proxy
}

// Addr returns the address of the first proxy.
func (r *Route) Addr() string { return r.Proxies[0].Addr() }

// Dial reaches a server through its proxy, for clients that learn the servers' own addresses.
func (r *Route) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	for i, proxy := range r.Proxies {
		if addr == r.Servers[i] || addr == proxy.Addr() {
			return new(net.Dialer).DialContext(ctx, network, proxy.Addr())
		}
	}
	return nil, fmt.Errorf("%s is not one of the test's servers", addr)
}

// A Request is one call of one twin.
type Request struct {
	*Route
	// Number is the same for every twin, and counts from 1. The calls that warm a twin up, and
	// those that are not compared, have 0.
	Number int
	// Payload is printable, and must not be changed.
	Payload []byte
}
