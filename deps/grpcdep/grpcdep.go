// Package grpcdep declares a gRPC channel as a dependency.
//
//	deps.Critical("billing", 10*time.Second, grpcdep.Driver("billing.internal:443"))
//
// [Driver] builds and closes the channel, and [Provided] watches one that the graph builds. The
// check asks the standard health service. Generated clients take the bare channel: to have their
// calls fail fast, add [deps.Guarded] to a Driver's declaration, or give a channel of your own
// [UnaryInterceptor] and [StreamInterceptor].
package grpcdep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
	"github.com/readyfx/readyfx/internal/watch"
)

// Option adjusts the check. It is also a [grpc.DialOption], so it goes to [Driver] among the
// others. It is safe for concurrent use.
type Option struct {
	inert   //nolint:unused // its unexported method makes this a grpc.DialOption
	service string
}

type inert = grpc.EmptyDialOption //nolint:unused // embedded in Option

// HealthService names the service whose health is checked. The default is "", the whole server.
func HealthService(name string) Option { return Option{service: name} }

// Driver returns a driver for target, as [grpc.NewClient] reads it, except that a missing host is
// an error. The channel is built without I/O, so a critical declaration provides the bare
// *grpc.ClientConn. It uses TLS with the system's roots unless opts, which run last, give other
// credentials.
//
// The check asks the standard health service, and passes on a server that has none. The status
// also follows the channel's calls, which an interceptor sees after those in opts. NotFound and
// other answers about the request do not count against the circuit.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(target string, opts ...grpc.DialOption) deps.Driver[*grpc.ClientConn] {
	target = serveraddr.Trim(target)
	opts = slices.DeleteFunc(slices.Clone(opts), func(opt grpc.DialOption) bool { return opt == nil })
	var service string
	for _, opt := range opts {
		if ours, ok := opt.(Option); ok {
			service = ours.service
		}
	}
	var clients driverkit.Clients[*grpc.ClientConn, checker]
	unconnected := func(users []grpc.DialOption, beneath ...grpc.DialOption) *grpc.ClientConn {
		c := &checker{service: service, interceptor: new(interceptor)}
		conn := newPlaceholder(users, append(c.interceptor.options(), beneath...))
		clients.Add(conn, c)
		return conn
	}
	return deps.Driver[*grpc.ClientConn]{
		New: func() (*grpc.ClientConn, error) {
			c := &checker{service: service, interceptor: new(interceptor)}
			conn, err := newChannel(target, slices.Concat(opts, c.interceptor.options(), c.reconnector.options()))
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("grpc: %w", err))
			}
			if hasStockResolver(conn) {
				c.spare.build = func() (*grpc.ClientConn, error) { return newChannel(target, opts) }
			}
			clients.Add(conn, c)
			return conn, nil
		},
		Placeholder: func() *grpc.ClientConn { return unconnected(opts) },
		Forward: func(stub *grpc.ClientConn) (*grpc.ClientConn, error) {
			return unconnected(nil, forwardTo(stub)...), nil
		},
		Check: func(ctx context.Context, conn *grpc.ClientConn) error {
			return cmp.Or(clients.Get(conn), &checker{service: service}).check(ctx, conn)
		},
		Watch: func(conn *grpc.ClientConn, calls *deps.Calls) bool {
			c := clients.Get(conn)
			if c == nil { // The graph has built it, and interceptors cannot be added later.
				c = &checker{service: service}
				clients.Add(conn, c)
			}
			if c.calls = calls; c.interceptor == nil {
				(*watch.Calls)(calls).ExplainHandleErrors(denial)
				return false
			}
			c.interceptor.calls = calls
			return true
		},
		Guard: func(conn *grpc.ClientConn, calls *deps.Calls) error {
			c := clients.Get(conn)
			if c == nil || c.interceptor == nil {
				return errors.New("grpc: only a channel that the driver has built can be guarded")
			}
			c.interceptor.admitter = (*watch.Calls)(calls)
			return nil
		},
		Close: func(_ context.Context, conn *grpc.ClientConn) error {
			if c := clients.Remove(conn); c != nil {
				c.spare.close()
			}
			_ = conn.Close() // It fails only if the channel is closed already.
			return nil
		},
		Benign: benign,
	}
}

// Provided returns a source for a *grpc.ClientConn that the graph builds and closes. gRPC takes
// interceptors only as it builds a channel, so the status follows only the calls made through the
// handle, and [deps.Guarded] does not apply. The channel needs keepalive to outlive a silent
// failover. The source is safe for concurrent use.
func Provided(opts ...Option) deps.Source[*grpc.ClientConn] {
	var last Option
	for _, opt := range opts {
		last = opt
	}
	built := Driver("", last)
	return deps.Provided(deps.Driver[*grpc.ClientConn]{Check: built.Check, Watch: built.Watch, Benign: benign})
}
