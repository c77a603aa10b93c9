// Package grpcdep declares a gRPC channel as a dependency, and guards its calls with a breaker.
//
//	deps.Critical("billing", 10*time.Second, grpcdep.Driver("billing.internal:443"))
//
// [Driver] builds and closes the channel, and [Provided] watches one that the graph builds. The
// check asks the standard health service. Generated clients take the bare channel, where a handle's
// breaker does not see their calls: give it [UnaryInterceptor] and [StreamInterceptor].
package grpcdep

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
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
// The check asks the standard health service, and passes on a server that has none. NotFound and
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
	checkerOf := func(conn *grpc.ClientConn) *checker {
		if c := clients.Get(conn); c != nil {
			return c
		}
		return &checker{service: service}
	}
	return deps.Driver[*grpc.ClientConn]{
		New: func() (*grpc.ClientConn, error) {
			c := &checker{service: service}
			conn, err := newChannel(target, opts, &c.open)
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("grpc: %w", err))
			}
			if hasStockResolver(conn) {
				c.spare.build = func() (*grpc.ClientConn, error) { return newChannel(target, opts, new(openSockets)) }
			}
			clients.Add(conn, c)
			return conn, nil
		},
		Check: func(ctx context.Context, conn *grpc.ClientConn) error { return checkerOf(conn).check(ctx, conn) },
		Recover: func(_ context.Context, conn *grpc.ClientConn) error {
			checkerOf(conn).open.dropSuspects()
			return nil
		},
		Close: func(ctx context.Context, conn *grpc.ClientConn) error {
			if c := clients.Remove(conn); c != nil {
				c.spare.close()
				// gRPC waits 5s to write its farewell to a socket that is full.
				ctx, cancel := driverkit.Share(ctx, 0.5)
				defer cancel()
				context.AfterFunc(ctx, c.open.drop)
			}
			_ = conn.Close() // fails only if it is closed already
			return nil
		},
		Benign: benign,
	}
}

// Provided returns a source for a *grpc.ClientConn that the graph builds and closes. It is checked
// as [Driver]'s is, but its sockets are out of reach: it needs keepalive to outlive a silent
// failover. It is safe for concurrent use.
func Provided(opts ...Option) deps.Source[*grpc.ClientConn] {
	c := new(checker)
	for _, opt := range opts {
		c.service = opt.service
	}
	return deps.Provided(deps.Driver[*grpc.ClientConn]{Check: c.check, Benign: benign})
}
