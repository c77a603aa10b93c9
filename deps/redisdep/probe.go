package redisdep

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
)

// A probe is a check's own connection, which logs in as the service's do.
type probe struct {
	conn   *loginConn
	client *redis.Client
	ask    question
}

// dialProbe dials by itself, because go-redis logs every failed dial and cannot cancel a read.
func dialProbe(ctx context.Context, options *redis.Options, dial dialer, ask question) (poolcheck.Conn, error) {
	socket, err := dial(ctx, options.Network, options.Addr)
	if err != nil {
		return nil, err
	}
	conn := &loginConn{Conn: socket}
	probeOptions := &redis.Options{
		Addr:                         options.Addr,
		Dialer:                       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		OnConnect:                    options.OnConnect,
		Protocol:                     options.Protocol,
		Username:                     options.Username,
		Password:                     options.Password,
		CredentialsProvider:          options.CredentialsProvider,
		CredentialsProviderContext:   options.CredentialsProviderContext,
		StreamingCredentialsProvider: options.StreamingCredentialsProvider,
		DB:                           options.DB,
		ReadTimeout:                  -1, // Closing the socket ends a read.
		MaxRetries:                   -1,
		PoolSize:                     1,
		DisableIdentity:              true,
		MaintNotificationsConfig:     &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	setNewerProbeOptions(probeOptions, options)
	p := &probe{conn: conn, client: redis.NewClient(probeOptions), ask: ask}
	if err := p.put(ctx, ping); err != nil { // go-redis logs in at the first command.
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *probe) Ask(ctx context.Context) error { return p.put(ctx, p.ask) }

func (p *probe) put(ctx context.Context, ask question) error {
	defer context.AfterFunc(ctx, func() { p.conn.Close() })()
	switch err := ask(ctx, p.client); {
	case p.conn.full.Load():
		return errFull
	case err != nil && !isReply(err) && ctx.Err() != nil:
		return ctx.Err()
	default:
		return err
	}
}

func (p *probe) Close() {
	p.conn.Close()
	p.client.Close()
}

const errFull = reply("max number of clients reached")

// loginConn notices a server that turns a connection away. go-redis takes that reply for a server
// too old to know HELLO, goes on, and reports only the closed socket.
type loginConn struct {
	net.Conn
	full atomic.Bool
}

func (c *loginConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.HasPrefix(p[:n], []byte("-ERR max number of clients")) {
		c.full.Store(true)
	}
	return n, err
}
