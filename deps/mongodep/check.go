package mongodep

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/description"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/errs"
)

// checkConn stands for a connection, which the library never hands out. It is the service's
// client, or one of the check's own.
type checkConn struct {
	*client
	via *mongo.Client
}

func (c *client) borrow(context.Context) (poolcheck.Conn, error) {
	if c.borrowed.Add(1) == 1 && c.config == nil {
		c.wasFull.Store(isFull(c.peek(nil)))
	}
	return checkConn{c, c.Client}, nil
}

// dial logs in on a client of its own, at the servers that the service's client knows now.
func (c *client) dial(ctx context.Context) (poolcheck.Conn, error) {
	config := *c.config
	config.Monitor, config.PoolMonitor, config.ServerMonitor, config.LoggerOptions = nil, nil, nil, nil
	config.MinPoolSize, config.MaxConnIdleTime, config.AutoEncryptionOptions = nil, nil, nil
	if hosts := c.pools.Addresses(); len(hosts) > 0 {
		config.Hosts = hosts
	}
	own, err := mongo.Connect(config.SetServerMonitoringMode(options.ServerMonitoringModePoll))
	if err != nil {
		return nil, err
	}
	conn := checkConn{c, own}
	if err := own.Ping(ctx, nil); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c checkConn) Close() {
	if c.via == c.Client {
		c.borrowed.Add(-1)
		return
	}
	// Given a deadline, the library would spin until then while a connection is busy.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer time.AfterFunc(farewell, cancel).Stop()
	_ = c.via.Disconnect(ctx) // It fails only a second time.
}

func (c checkConn) Ask(ctx context.Context) error {
	admin, anyMember := c.via.Database("admin"), options.RunCmd().SetReadPreference(readpref.PrimaryPreferred())
	if !c.admitted.Load() { // Anybody may say hello. This command does nothing, but needs a login.
		err := admin.RunCommand(ctx, bson.D{{Key: "endSessions", Value: bson.A{}}}, anyMember).Err()
		if !isAnswer(err) || slices.Contains(codes(err), unauthorized) {
			return err
		}
		c.admitted.Store(true)
	}
	hello, err := admin.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}, anyMember).Raw()
	if !isAnswer(err) {
		return err
	}
	writable, known := hello.Lookup("isWritablePrimary").BooleanOK()
	if !writable { // Whether a secondary will do is for the client's read preference to say.
		if err := c.via.Ping(ctx, nil); err != nil || !known {
			return err
		}
	}
	if _, inSet := hello.Lookup("setName").StringValueOK(); inSet && !c.direct.Load() {
		if set, ok := errs.As[topology.ServerSelectionError](c.peek(noMember)); ok {
			return deps.Warn(trouble(set.Desc, writable))
		}
		c.direct.Store(true)
	}
	return c.role.Answer(!writable)
}

// sweep takes the idle connections all at once. The library discards those that time out.
func (c *client) sweep(ctx context.Context) {
	var asking sync.WaitGroup
	for range c.pools.Busiest().Idle {
		asking.Go(func() { _ = c.Ping(ctx, nil) })
	}
	asking.Wait()
}

// noMember fits no member of a replica set, so that peek returns them all.
var noMember = readpref.Secondary(readpref.WithTags("readyfx", "no such member"))

// peek returns what would hold a call up now: the choice of a server, or the pool. The library
// tells that only in errors. The context has ended already, so no command is sent.
func (c *client) peek(preference *readpref.ReadPref) error {
	ctx, cancel := context.WithTimeout(context.Background(), 0)
	defer cancel()
	return c.Ping(ctx, preference)
}

// trouble names the servers that cannot serve, and a missing primary. It is nil if there is neither.
func trouble(set description.Topology, hasPrimary bool) (found error) {
	add := func(err error) {
		if found != nil {
			err = fmt.Errorf("%w; %w", found, err)
		}
		found = err
	}
	if !hasPrimary {
		add(errNoPrimary)
	}
	for _, server := range set.Servers {
		// An arbiter serves no client, and is often out of their reach.
		isArbiter := func(s description.Server) bool { return slices.Contains(s.Arbiters, server.Addr.String()) }
		switch {
		case slices.ContainsFunc(set.Servers, isArbiter):
		case server.LastError != nil:
			add(fmt.Errorf("%s is unreachable: %w", server.Addr, server.LastError))
		case server.Kind == description.ServerKindRSMember, server.Kind == description.ServerKindRSGhost:
			add(fmt.Errorf("%s is starting or recovering", server.Addr))
		}
	}
	return found
}
