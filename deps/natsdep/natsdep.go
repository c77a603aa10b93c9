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
	all := new(monitors)
	driver := all.driver()
	driver.New = func() (*nats.Conn, error) {
		options, err := configure(url, opts)
		if err != nil {
			return nil, deps.Misconfigured(fmt.Errorf("nats: %w", err))
		}
		conn, redialer, err := build(options)
		if err != nil {
			return nil, deps.Misconfigured(redact.Error(fmt.Errorf("nats: correct the options: %w", err), secrets(&options)...))
		}
		context.AfterFunc(all.get(conn, redialer).life, redialer.abort) // The service may close it too.
		return conn, nil
	}
	driver.Close = func(ctx context.Context, conn *nats.Conn) error {
		m := all.get(conn, nil)
		if redialer, ok := m.transport.(*redialer); ok {
			return name(&m.options, m.close(ctx, redialer))
		}
		conn.Close()
		return nil
	}
	return driver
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
			return options, redact.Error(fmt.Errorf("correct the options: %w", err), secrets(&options)...)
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
