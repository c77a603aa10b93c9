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

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/wiring"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for the broker at url, as [amqp.Dial] takes it, except that an empty URL or
// host is an error. The settings are the library's defaults and opts, which run before each dial and
// so may supply new credentials. They must not set Recovery.
//
// The handle gives the current connection. With [deps.Eager] the graph gets the bare one, which is
// then never replaced: once it is lost, the dependency is Misconfigured until a restart.
// Close waits until its deadline for the broker to read what was published.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(url string, opts ...func(*amqp.Config)) deps.Driver[*amqp.Connection] {
	b, err := newBroker(serveraddr.Trim(url), opts)
	dial := driverkit.PatientDial(b.dial, (*monitor).hangUp)
	return kind.Dialing(func(ctx context.Context) (*amqp.Connection, *monitor, error) {
		if err != nil {
			return nil, nil, deps.Misconfigured(fmt.Errorf("rabbitmq: %w", err))
		}
		m, err := dial(ctx)
		if err != nil {
			return nil, nil, diagnose.Check(serverAt(b.addr).Name, err, remedy, b.uri.Password)
		}
		return m.conn, m, nil
	})
}

// Provided returns a source for an *amqp.Connection that the graph builds and closes. It is checked as
// [Driver]'s is. Once it is lost it stays Misconfigured, unless it has the library's Recovery.
// It is safe for concurrent use.
func Provided() deps.Source[*amqp.Connection] { return kind.Provided() }

var kind = wiring.Kind[*amqp.Connection, monitor]{
	Adopt: func(conn *amqp.Connection) *monitor {
		return &monitor{conn: conn, server: serverAt(conn.RemoteAddr().String())}
	},
	Check: (*monitor).check, Watch: (*monitor).watch, Close: (*monitor).close,
	// With a Recover, Down alone replaces no connection. The library's heartbeats end a dead one.
	Recover: func(*monitor, context.Context) error { return nil },
	Benign:  benign, IgnoresContext: true,
}

func serverAt(addr string) diagnose.Server { return diagnose.Server{Name: "rabbitmq at " + addr} }
