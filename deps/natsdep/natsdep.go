// Package natsdep declares a nats.go connection as a dependency.
//
//	deps.Optional("events", natsdep.Driver(os.Getenv("NATS_URL")))
//
// [Driver] builds, flushes and closes the connection, and [Provided] watches one that the graph
// builds. The check is a flush. No responders, a missing key and other errors about one call do not
// count against the circuit. Consume inside [deps.Handle.Run].
package natsdep

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

const (
	// Publish succeeds on a mute socket, so the client's own pings must find one: the third
	// unanswered tick reconnects.
	pingInterval = 4 * time.Second
	// A write to a full socket holds the lock that every call needs.
	flusherTimeout = 2 * time.Second
)

// Driver returns a driver for the servers at url, a comma-separated list as [nats.Connect] takes
// it, except that an empty list or host is an error.
//
// The connection is built without I/O and first dials at its first check, so a critical
// declaration provides the bare *nats.Conn. It is never replaced: subscriptions outlive outages.
// A constructor may subscribe on it; one that needs the server (requests, JetStream, headers)
// needs [deps.Eager].
//
// PingInterval defaults to 4s and FlusherTimeout to 2s. opts override them and anything else, but
// for this: the connection always reconnects, without limit, and its dialer resolves host names.
// Close flushes within its deadline, and its error counts the messages that were not confirmed.
//
// The driver is safe for concurrent use, and may serve several applications.
func Driver(url string, opts ...nats.Option) deps.Driver[*nats.Conn] {
	var links driverkit.Clients[*nats.Conn, link]
	var foreign flushes
	return deps.Driver[*nats.Conn]{
		New: func() (*nats.Conn, error) {
			options, err := configure(url, opts)
			if err != nil {
				return nil, deps.Misconfigured(fmt.Errorf("nats: %w", err))
			}
			l, err := newLink(options)
			if err != nil {
				return nil, deps.Misconfigured(redact.Error(fmt.Errorf("nats: correct the options: %w", err), secrets(&options)...))
			}
			links.Add(l.conn, l)
			return l.conn, nil
		},
		Check: func(ctx context.Context, conn *nats.Conn) error {
			if l := links.Get(conn); l != nil {
				return describe(conn, l.check(ctx))
			}
			return foreign.checkProvided(ctx, conn)
		},
		Recover: func(ctx context.Context, conn *nats.Conn) error {
			if l := links.Get(conn); l != nil {
				l.sockets.DropSuspects()
				return nil
			}
			return recoverProvided(ctx, conn)
		},
		Close: func(ctx context.Context, conn *nats.Conn) error {
			if l := links.Remove(conn); l != nil {
				return diagnose.Name(serverName(&conn.Opts), l.close(ctx), secrets(&conn.Opts)...)
			}
			conn.Close()
			return nil
		},
		Benign: benign,
	}
}

func configure(url string, opts []nats.Option) (nats.Options, error) {
	options := nats.GetDefaultOptions()
	options.PingInterval = pingInterval
	options.FlusherTimeout = flusherTimeout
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
