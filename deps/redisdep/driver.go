package redisdep

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// defaultDialTimeout is go-redis's, which it applies only to a dialer that it built itself.
const defaultDialTimeout = 5 * time.Second

type (
	checker func(context.Context) error
	dialer  = func(ctx context.Context, network, addr string) (net.Conn, error)
)

type anyClient interface {
	comparable
	io.Closer
}

// link is what a driver keeps for a client that it built.
type link struct {
	open  sockets.Set
	check checker
}

// newDriver returns the driver for one kind of client. build must dial through [tracked].
// checkForeign is for a client that build did not make.
func newDriver[C anyClient](checkForeign func(context.Context, C) error, build func(*sockets.Set) (C, checker, error)) deps.Driver[C] {
	var links driverkit.Clients[C, link]
	return deps.Driver[C]{
		New: func() (client C, err error) {
			l := new(link)
			if client, l.check, err = build(&l.open); err != nil {
				return client, deps.Misconfigured(fmt.Errorf("redis: %w", err))
			}
			links.Add(client, l)
			return client, nil
		},
		Check: func(ctx context.Context, client C) error {
			l := links.Get(client)
			if l == nil {
				return checkForeign(ctx, client)
			}
			err := l.check(ctx)
			if driverkit.IsTimeout(err) {
				l.open.Suspect()
			}
			return err
		},
		// Checks clear idle connections. This frees subscribers and blocking reads too.
		Recover: func(_ context.Context, client C) error {
			if l := links.Get(client); l != nil {
				l.open.DropSuspects()
			}
			return nil
		},
		Close: func(ctx context.Context, client C) error {
			if l := links.Remove(client); l != nil {
				// A failover client's Close waits for a lookup, which only closing its socket ends.
				ctx, cancel := driverkit.Share(ctx, 0.5)
				defer cancel()
				defer context.AfterFunc(ctx, l.open.Close)()
				defer l.open.Close()
			}
			// go-redis buffers no writes, and a socket that Recover dropped is no loss.
			err := client.Close()
			if errors.Is(err, redis.ErrClosed) || errors.Is(err, net.ErrClosed) {
				return nil
			}
			return diagnose.Name("redis", err)
		},
		Benign: benign,
	}
}

// tracked returns dial, or go-redis's own dialer if that is nil, with its sockets recorded in open.
func tracked(open *sockets.Set, dial dialer, config *tls.Config, timeout time.Duration) dialer {
	if dial == nil {
		// The pool puts a timeout on a dial's context, but a subscriber's dial has only this one.
		dial = defaultDialer(config, cmp.Or(timeout, defaultDialTimeout))
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		return open.Track(dial(ctx, network, addr))
	}
}

// defaultDialer is go-redis's own, except that it makes the TLS handshake itself, because in
// older versions that handshake ignores its context.
func defaultDialer(config *tls.Config, timeout time.Duration) dialer {
	dial := redis.NewDialer(&redis.Options{DialTimeout: timeout})
	if config == nil {
		return dial
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		socket, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		named := config
		if host, _, err := net.SplitHostPort(addr); err == nil && config.ServerName == "" {
			named = config.Clone()
			named.ServerName = host
		}
		conn := tls.Client(socket, named)
		if err := conn.HandshakeContext(ctx); err != nil {
			socket.Close()
			return nil, err
		}
		return conn, nil
	}
}
