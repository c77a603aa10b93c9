package redisdep

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// A question is one cheap round trip to a server.
type question func(context.Context, *redis.Client) error

// ping takes an access list that forbids PING for an answer: the server let the user in.
func ping(ctx context.Context, client *redis.Client) error {
	return unlessForbidden(client.Ping(ctx).Err(), "'ping'")
}

// checkClient checks a client of one server or of sentinels, by what its options reveal.
func checkClient(ctx context.Context, client *redis.Client) error {
	if options := client.Options(); options.Addr == failoverAddr {
		return describe("redis behind sentinels", reachMaster(ctx, client), options.Password)
	}
	return checkServer(ctx, client)
}

func checkServer(ctx context.Context, client *redis.Client) error {
	ctx, cancel := driverkit.ForCheck(ctx)
	defer cancel()
	options := client.Options()
	return describe("redis at "+options.Addr, reach(ctx, client, ping), options.Password)
}

// reach asks through the service's pool when that has a connection to spare, which proves the
// service's own path. Otherwise, or if that fails, a separate connection tells a dead server from
// a pool that is busy or stale.
func reach(ctx context.Context, client *redis.Client, ask question) error {
	return reachOr(ctx, client, ask, func() error { return askApart(ctx, client.Options(), client.Options().Dialer, ask) })
}

func reachOr(ctx context.Context, client *redis.Client, ask question, apart func() error) error {
	stale := false
	if client.PoolStats().IdleConns > 0 {
		err := askPool(ctx, client, ask)
		if err == nil || isReply(err) {
			return err
		}
		stale = true
	}
	if err := apart(); err != nil {
		if errors.Is(err, errFull) && !stale && client.PoolStats().TotalConns > 0 {
			return nil // no room for one more connection, but the service has some
		}
		return err
	}
	if stale {
		sweep(ctx, client)
	}
	if client.PoolStats().TotalConns == 0 {
		// An empty pool may be closed, or still be answering with its last dial error.
		if err := askPool(ctx, client, ask); !driverkit.IsTimeout(err) && !errors.Is(err, redis.ErrPoolTimeout) {
			return err
		}
	}
	return nil
}

// briefly returns a view of client, and a context, that give up after a third of ctx's time. It
// takes both, because a provided client may ignore its context's deadline.
func briefly(ctx context.Context, client *redis.Client) (context.Context, *redis.Client, context.CancelFunc) {
	ctx, cancel := driverkit.Share(ctx, 1.0/3)
	return ctx, client.WithTimeout(driverkit.Remaining(ctx)), cancel
}

func askPool(ctx context.Context, client *redis.Client, ask question) error {
	ctx, client, cancel := briefly(ctx, client)
	defer cancel()
	return ask(ctx, client)
}

// askApart dials by itself, because go-redis logs every failed dial and cannot cancel a read.
func askApart(ctx context.Context, options *redis.Options, dial dialer, ask question) error {
	socket, err := dial(ctx, options.Network, options.Addr)
	if err != nil {
		return err
	}
	conn := &doorway{Conn: socket}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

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
		ReadTimeout:                  driverkit.Remaining(ctx),
		MaxRetries:                   -1,
		PoolSize:                     1,
		DisableIdentity:              true,
		MaintNotificationsConfig:     &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	setNewerProbeOptions(probeOptions, options)
	probe := redis.NewClient(probeOptions)
	defer probe.Close()
	switch err = ask(ctx, probe); {
	case conn.full.Load():
		return errFull
	case err != nil && !isReply(err) && ctx.Err() != nil:
		return ctx.Err()
	}
	return err
}

const errFull = reply("max number of clients reached")

// doorway notices a server that turns a connection away. go-redis takes that reply for a server
// too old to know HELLO, goes on, and reports only the closed socket.
type doorway struct {
	net.Conn
	full atomic.Bool
}

func (d *doorway) Read(p []byte) (int, error) {
	n, err := d.Conn.Read(p)
	if bytes.HasPrefix(p[:n], []byte("-ERR max number of clients")) {
		d.full.Store(true)
	}
	return n, err
}

// sweep pings the idle connections side by side. go-redis discards those that fail, each of which
// would have cost the service a call. Connections in use are left alone.
func sweep(ctx context.Context, client *redis.Client) {
	stats := client.PoolStats() // Some versions of go-redis panic if the view from briefly is asked.
	ctx, client, cancel := briefly(ctx, client)
	defer cancel()
	var pings sync.WaitGroup
	for range stats.IdleConns {
		conn := client.Conn()
		defer conn.Close() // held to the end, so that no two pings share a connection
		pings.Go(func() { conn.Ping(ctx) })
	}
	for range idlePipelineConns(stats) {
		pings.Go(func() {
			pipeline := client.Pipeline()
			pipeline.Ping(ctx)
			_, _ = pipeline.Exec(ctx) // a failure is the point
		})
	}
	pings.Wait()
}
