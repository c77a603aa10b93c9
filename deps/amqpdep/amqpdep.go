// Package amqpdep declares an amqp091-go connection to RabbitMQ as a dependency.
//
//	deps.Optional("broker", amqpdep.Driver(os.Getenv("AMQP_URL")))
//
// [Driver] dials the connection, and dials another when it is lost. [Provided] watches one that the
// graph builds. A channel ends with its connection, so open it inside [deps.Handle.Do] or
// [deps.Handle.Run]. Only timeouts and faults of the connection count against the circuit.
package amqpdep

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for the broker at url, as [amqp.Dial] takes it, except that an empty URL or
// host is an error. The settings are the library's defaults and opts, which run before each dial and
// so may supply new credentials. They must not set Recovery.
//
// The handle gives the current connection. With [deps.Eager] the graph gets the bare one, which is
// then never replaced. Close waits until its deadline for the broker to read what was published.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(url string, opts ...func(*amqp.Config)) deps.Driver[*amqp.Connection] {
	all := new(monitors)
	driver := watching(all)
	b, err := newBroker(serveraddr.Trim(url), opts)
	dial := driverkit.PatientDial(b.dial, (*monitor).hangUp)
	driver.Dial = func(ctx context.Context) (*amqp.Connection, error) {
		if err != nil {
			return nil, deps.Misconfigured(fmt.Errorf("rabbitmq: %w", err))
		}
		m, err := dial(ctx)
		if err != nil {
			return nil, b.describe(err)
		}
		all.Add(m.conn, m)
		return m.conn, nil
	}
	// With a Recover, Down alone replaces no connection. The library's heartbeats end a dead one.
	driver.Recover = func(context.Context, *amqp.Connection) error { return nil }
	driver.Close = func(ctx context.Context, conn *amqp.Connection) error {
		if m := all.Remove(conn); m != nil {
			return m.close(ctx)
		}
		return conn.CloseDeadline(time.Now().Add(driverkit.Remaining(ctx)))
	}
	return driver
}

// Provided returns a source for an *amqp.Connection that the graph builds and closes. It is checked as
// [Driver]'s is. Once it is lost it stays Down, unless it has the library's Recovery.
// It is safe for concurrent use.
func Provided() deps.Source[*amqp.Connection] { return deps.Provided(watching(new(monitors))) }

type monitors = driverkit.Clients[*amqp.Connection, monitor]

// watching returns what both forms have in common.
func watching(all *monitors) deps.Driver[*amqp.Connection] {
	get := func(conn *amqp.Connection) *monitor {
		return all.GetOrAdd(conn, func() *monitor { return &monitor{conn: conn, name: serverName(conn.RemoteAddr().String())} })
	}
	return deps.Driver[*amqp.Connection]{
		Watch: func(conn *amqp.Connection, calls *deps.Calls) bool {
			get(conn).watch(calls)
			return false // The library has no hook for replies.
		},
		Check:          func(ctx context.Context, conn *amqp.Connection) error { return get(conn).check(ctx) },
		Benign:         benign,
		IgnoresContext: true,
	}
}

func serverName(addr string) string { return "rabbitmq at " + addr }
