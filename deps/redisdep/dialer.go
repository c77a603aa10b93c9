package redisdep

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// defaultDialTimeout is go-redis's, which it applies only to a dialer that it built itself.
const defaultDialTimeout = 5 * time.Second

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// tracked returns dial with its sockets recorded in open.
func tracked(open *sockets.Set, dial dialer) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		return open.Track(dial(ctx, network, addr))
	}
}

// orDefault returns the user's dial, or else one like go-redis's own.
func orDefault(dial dialer, config *tls.Config, timeout time.Duration) dialer {
	if dial != nil {
		return dial
	}
	return defaultDialer(config, cmp.Or(timeout, defaultDialTimeout))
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
		return driverkit.Secure(ctx, socket, addr, config)
	}
}
