// Package natsdep declares a nats.go connection as a dependency.
//
//	deps.Optional("events", natsdep.Driver(os.Getenv("NATS_URL")))
//
// [Driver] builds, flushes and closes the connection, and [Provided] watches one that the graph
// builds. The check is a flush. Only timeouts and faults of the connection count against the
// circuit. Consume inside [deps.Handle.Run].
package natsdep

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/wiring"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// Driver returns a driver for the servers at url, a comma-separated list as [nats.Connect] takes
// it, except that an empty list or host is an error.
//
// The connection is built without I/O and first dials at its first check, so a critical
// declaration provides the bare *nats.Conn. It is never replaced: subscriptions outlive outages.
// A constructor may subscribe on it; one that needs the server (requests, JetStream, headers)
// needs [deps.Eager].
//
// The options are nats.go's defaults and opts, but for this: the connection always reconnects,
// without limit, and a custom dialer is given host names. Close flushes until its deadline, also
// through an outage, and its error counts the messages that were not confirmed.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(url string, opts ...nats.Option) deps.Driver[*nats.Conn] {
	return kind.Building(func() (*nats.Conn, *monitor, error) {
		options, err := configure(url, opts)
		if err != nil {
			return nil, nil, err
		}
		conn, redialer, err := build(options)
		if err != nil {
			return nil, nil, badOptions(&options, err)
		}
		m := newMonitor(conn, redialer.user, redialer)
		context.AfterFunc(m.life, redialer.abort) // The service may close it too.
		return conn, m, nil
	})
}

var kind = wiring.Kind[*nats.Conn, monitor]{
	Name:  "nats",
	Adopt: func(conn *nats.Conn) *monitor { return newMonitor(conn, conn.Opts, provided{conn}) },
	Life:  func(m *monitor) context.Context { return m.life },
	Check: (*monitor).check, Watch: (*monitor).watch, Recover: (*monitor).replaceIfHalfOpen, Close: (*monitor).close,
	Benign: benign, IgnoresContext: true,
}

func badOptions(options *nats.Options, err error) error {
	return redact.Error(fmt.Errorf("correct the options: %w", err), serverOf(options).Secrets...)
}

func configure(url string, opts []nats.Option) (nats.Options, error) {
	options := nats.GetDefaultOptions()
	for server := range strings.SplitSeq(url, ",") {
		if server = serveraddr.Trim(server); server != "" {
			options.Servers = append(options.Servers, server)
		}
	}
	for _, opt := range opts {
		if opt == nil {
			continue
		}
		if err := opt(&options); err != nil {
			return options, badOptions(&options, err)
		}
	}
	list := servers(&options)
	if len(list) == 0 && options.InProcessServer == nil {
		return options, serveraddr.ErrEmpty
	}
	for _, server := range list {
		if _, err := parseServer(server); err != nil {
			return options, err
		}
	}
	return options, nil
}
