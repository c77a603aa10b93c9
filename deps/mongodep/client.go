package mongodep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/deps/internal/driverkit/poolcheck"
	"github.com/readyfx/readyfx/internal/watch"
)

// farewell is how long a client may take to end its sessions, which a server also expires by itself.
const farewell = 500 * time.Millisecond

// client is what the driver knows of one of the service's clients.
type client struct {
	*mongo.Client
	config *options.ClientOptions // It is nil if the client was built elsewhere.
	server diagnose.Server

	checker *poolcheck.Checker
	pools   poolcheck.Tally
	role    driverkit.Role
	calls   atomic.Pointer[watch.Calls]
	// admitted is set once the server has taken a command that needs a login.
	admitted atomic.Bool
	// direct is set once the client is seen to keep to one member of a replica set.
	direct atomic.Bool
	// borrowed counts the checks' calls on the service's pool. wasFull says that it was full without them.
	borrowed atomic.Int32
	wasFull  atomic.Bool
}

func newClient(given *mongo.Client, config *options.ClientOptions) *client {
	c := &client{Client: given, config: config, server: diagnose.Server{Name: "mongodb", Remedy: remedy}}
	pool := poolcheck.Pool{
		Stats: c.pools.Busiest, Borrow: c.borrow, Sweep: c.sweep, Describe: c.describeCheck,
		Refused:      func(err error) bool { return remedy(err) != "" },
		LimitSetting: "maxPoolSize", Release: "close every cursor",
	}
	if config != nil {
		c.server.Name += " at " + strings.Join(config.Hosts, ",")
		if config.Auth != nil {
			c.server.Secrets = []string{config.Auth.Password}
		}
		pool.Dial, pool.Spare = c.dial, true
	}
	c.checker = poolcheck.New(pool)
	return c
}

func (c *client) check(ctx context.Context) error { return c.checker.Check(ctx) }

func (c *client) watch(calls *watch.Calls) (seesReplies bool) {
	c.calls.Store(calls)
	c.checker.OnReconnect(calls.CheckSoon)
	if c.config == nil {
		calls.ExplainHandleErrors(func(err error) error { return c.refusal(codes(err)...) })
	}
	return c.config != nil
}

// close lets the calls in flight end first, since Disconnect would spin meanwhile, or wait for a dead
// server. It does not wait for later ones, of which a change stream makes one after another.
func (c *client) close(ctx context.Context) error {
	c.checker.Close()
	waiting, cancel := driverkit.Share(ctx, 3.0/4)
	defer cancel()
	cut := driverkit.AwaitUnused(waiting, c.pools.Running())
	ctx, cancel = context.WithTimeout(ctx, min(farewell, driverkit.Remaining(ctx)/2))
	defer cancel()
	// The module whose client was replaced may have a hook that disconnects it first.
	if err := c.Disconnect(ctx); err != nil && !errors.Is(err, mongo.ErrClientDisconnected) {
		return c.server.Named(err)
	}
	if cut > 0 {
		return fmt.Errorf("%s: the stop has cut %d calls: give calls a deadline", c.server.Name, cut)
	}
	return nil
}
