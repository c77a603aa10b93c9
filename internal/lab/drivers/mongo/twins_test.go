//go:build long

package mongo_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/mongodep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type (
	library  = conformance.Library[*mongo.Client]
	scenario = conformance.Scenario[*mongo.Client]
	twinSet  = conformance.Twins[*mongo.Client]
	traffic  = conformance.Traffic[*mongo.Client]
	call     = func(context.Context, *mongo.Client, conformance.Request) error
)

// connect has the twins reach their servers as user, with settings added to the URI. The servers
// tell their own addresses, so the way to the proxies is a dialer.
func connect(l *library, user, settings string) {
	uri := func(r *conformance.Route) string {
		return "mongodb://" + user + ":" + servers.Password + "@" + strings.Join(r.Servers, ",") + "/?w=1&" + settings
	}
	l.Plain = func(r *conformance.Route) (*mongo.Client, error) {
		return mongo.Connect(options.Client().ApplyURI(uri(r)).SetDialer(dialer{r}))
	}
	l.Driver = func(r *conformance.Route) deps.Driver[*mongo.Client] {
		return mongodep.Driver(uri(r), options.Client().SetDialer(dialer{r}))
	}
}

type dialer struct{ *conformance.Route }

func (d dialer) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	return d.Dial(ctx, network, addr)
}

func writeWith(concern *writeconcern.WriteConcern) call {
	return func(ctx context.Context, c *mongo.Client, r conformance.Request) error {
		_, err := orders(c).Clone(options.Collection().SetWriteConcern(concern)).InsertOne(ctx, bson.M{"payload": r.Payload})
		if _, limited := ctx.Deadline(); limited && mongo.IsTimeout(err) {
			<-ctx.Done() // The library gives up a round trip early, and the judge knows a timeout by its length.
		}
		return err
	}
}

func read(ctx context.Context, c *mongo.Client, _ conformance.Request) error {
	_, err := orders(c).EstimatedDocumentCount(ctx)
	return err
}

func sleepFor(d time.Duration) call {
	return func(ctx context.Context, c *mongo.Client, _ conformance.Request) error { return sleep(ctx, c, d) }
}

// seesCalls selects the forms whose calls readyfx can see.
func seesCalls(f conformance.Form) bool { return !f.Provided || f.Access == conformance.Handle }

func twins(t *testing.T, shared *servers.MongoServer) {
	l := library{
		Servers: []string{shared.Addr()}, Close: disconnect, Every: time.Second,
		Provided: func(*conformance.Route) deps.Source[*mongo.Client] { return mongodep.Provided() },
		Call:     writeWith(writeconcern.W1()), Slow: sleepFor(3 * time.Second),
		Benign: map[string]call{},
		// Each twin costs logins, and a critical handle differs from an optional one only in the engine.
		Only: func(f conformance.Form) bool { return f.Access == conformance.Bare || f.Optional },
	}
	for _, name := range []string{"duplicate key", "application's error in a transaction"} {
		l.Benign[name] = func(ctx context.Context, c *mongo.Client, _ conformance.Request) error { return verdicts[name](ctx, c) }
	}
	connect(&l, servers.User, "")
	conformance.RunTwins(t, l,
		scenario{Name: "full pool", Long: true, StaysUp: true, Script: fullPool},
		scenario{Name: "frozen behind a full pool", Long: true, Script: frozenBehindAFullPool},
		scenario{Name: "password rotated under a busy pool", Long: true, StaysUp: true, Script: rotatedPassword(shared, true)},
		scenario{Name: "password rotated under an idle pool", Long: true, StaysUp: true, Script: rotatedPassword(shared, false)},
		scenario{Name: "writes forbidden", Long: true, StaysUp: true, StaysClosed: true, Script: writesForbidden(shared)},
		scenario{Name: "write concern out of reach", Long: true, StaysUp: true, StaysClosed: true, Script: writeConcernOutOfReach},
		scenario{Name: "unacknowledged writes to a frozen server", Long: true, Script: unacknowledgedWrites},
		scenario{Name: "transactions on a frozen server", Long: true, Tolerance: 2, Script: frozenTransactions},
		scenario{Name: "change streams that callers end", Long: true, StaysUp: true, Script: changeStreams},
		scenario{Name: "member down and then no primary", Long: true, Tolerance: 2, Script: replicaSet},
	)
}

func fullPool(tw *twinSet) {
	connect(&tw.Library, servers.User, "maxPoolSize=2")
	tw.Library.Only = func(f conformance.Form) bool { return !f.Optional } // A breaker's timeout would free the pool.
	tw.Start()
	tw.Change(func() {})
	tw.Send(traffic{Call: sleepFor(20 * time.Second), Every: -1, Count: 2, Deadline: 2 * conformance.Patience})
	tw.Wait(time.Second)
	tw.Send(traffic{Deadline: 2 * conformance.Patience})
	tw.WantWarning("maxPoolSize")
	tw.Finish()
}

func frozenBehindAFullPool(tw *twinSet) {
	connect(&tw.Library, servers.User, "maxPoolSize=1")
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).Freeze)
	tw.Send(traffic{Count: 2, Deadline: 2 * conformance.Patience, Uncompared: true})
	tw.WantStatus("a sign of trouble", func(_ conformance.Form, s deps.Status) bool { return s.State == deps.Down || s.Warning != nil })
	tw.Restore()
	tw.WantHealthy()
}

// newUser has the twins log in as a user of their own, whom a script may change.
func newUser(tw *twinSet, server *servers.MongoServer) (update func(key string, value any)) {
	user := bson.NewObjectID().Hex()
	server.Do(bson.D{{Key: "createUser", Value: user}, {Key: "pwd", Value: servers.Password}, {Key: "roles", Value: bson.A{"root"}}})
	connect(&tw.Library, user, "")
	return func(key string, value any) {
		tw.Change(func() { server.Do(bson.D{{Key: "updateUser", Value: user}, {Key: key, Value: value}}) })
	}
}

func rotatedPassword(server *servers.MongoServer, busy bool) func(*twinSet) {
	return func(tw *twinSet) {
		update := newUser(tw, server)
		tw.Library.Only = func(f conformance.Form) bool { return !f.Provided } // It does not reveal how to log in.
		tw.Start()
		// One failed login empties the library's pool, so it gets room for calls that overlap.
		tw.Send(traffic{Call: sleepFor(time.Second), Every: -1, Count: 4, Uncompared: true})
		tw.Finish()
		update("pwd", "another")
		if busy {
			tw.Send(traffic{})
		}
		tw.WantWarning("check the credentials")
		tw.Send(traffic{Count: 3})
		tw.Wait(3 * time.Second)
		update("pwd", servers.Password)
		tw.WantHealthy()
	}
}

func writesForbidden(server *servers.MongoServer) func(*twinSet) {
	return func(tw *twinSet) {
		update := newUser(tw, server)
		tw.Library.Only = seesCalls
		tw.Start()
		update("roles", bson.A{"readAnyDatabase"})
		tw.Send(traffic{})
		tw.Send(traffic{Call: read})
		tw.WantWarning("check the user's roles")
		tw.Wait(5 * time.Second)
	}
}

func writeConcernOutOfReach(tw *twinSet) {
	tw.Library.Only = seesCalls
	tw.Start()
	tw.Send(traffic{Call: writeWith(&writeconcern.WriteConcern{W: 2})})
	tw.Send(traffic{Call: read})
	tw.WantWarning("write concern")
	tw.Wait(5 * time.Second)
}

// unacknowledgedWrites return nil with no reply, which must not keep the dependency Up.
func unacknowledgedWrites(tw *twinSet) {
	tw.Library.Only = func(f conformance.Form) bool { return !f.Provided }
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).Freeze)
	frozen := time.Now()
	tw.Send(traffic{Call: writeWith(writeconcern.Unacknowledged()), Uncompared: true})
	tw.WantStatus("a failed check that no call overrules", func(_ conformance.Form, s deps.Status) bool {
		return s.State == deps.Down && s.LastUp.Before(frozen.Add(2*time.Second))
	})
}

// frozenTransactions must not hold a handle's callers, though their aborts have no deadline.
func frozenTransactions(tw *twinSet) {
	tw.Start()
	tw.Send(traffic{Call: func(ctx context.Context, c *mongo.Client, _ conformance.Request) error {
		return transact(ctx, c, func(ctx context.Context) error { return insert(ctx, c) })
	}})
	tw.Inflict((*faultproxy.Proxy).Freeze)
	tw.Wait(8 * time.Second)
	tw.Restore()
	tw.WantHealthy()
}

func changeStreams(tw *twinSet) {
	tw.Library.Only = func(f conformance.Form) bool { return f.Access == conformance.Bare }
	tw.Start()
	tw.Send(traffic{Every: -1, Count: 6, HangUp: true, Deadline: 3 * time.Second, Uncompared: true,
		Call: func(ctx context.Context, c *mongo.Client, _ conformance.Request) error {
			stream, err := c.Database("shop").Collection("quiet").Watch(ctx, mongo.Pipeline{}, options.ChangeStream().SetMaxAwaitTime(time.Minute))
			if err != nil {
				return err
			}
			defer stream.Close(ctx)
			stream.Next(ctx)
			return stream.Err()
		}})
	tw.Finish()
	for _, twin := range tw.All[1:] {
		if warning := twin.Handle.Status().Warning; warning != nil && strings.Contains(warning.Error(), "calls") {
			twin.Failf("the streams' ends were taken for faults: %v", warning)
		}
	}
}

func replicaSet(tw *twinSet) {
	set := servers.MongoReplicaSet(tw.T, 2)
	defer set[0].Stop()
	defer set[1].Stop()
	// The secondary rejects logins until it has copied the user, which comes before this write.
	set[0].Do(bson.D{{Key: "insert", Value: "copied"}, {Key: "documents", Value: bson.A{bson.M{}}}, {Key: "writeConcern", Value: bson.M{"w": 2}}})
	tw.Start(set[0].Addr(), set[1].Addr())
	end := tw.Send(traffic{Deadline: 3 * time.Second})
	tw.Change(func() {
		for _, twin := range tw.All {
			twin.Proxies[1].Refuse()
		}
	})
	tw.WantStatus("Up, with a Warning that names the member", func(_ conformance.Form, s deps.Status) bool {
		return s.State == deps.Up && s.Warning != nil && strings.Contains(s.Warning.Error(), set[1].Addr()+" is unreachable")
	})
	tw.Restore()
	tw.WantHealthy()

	reader, readerService := conformance.Watch(tw.T, mongodep.Driver(servers.URL("mongodb", set[0].Addr()), options.Client().SetReadPreference(readpref.SecondaryPreferred())))
	pinned, pinnedService := conformance.Watch(tw.T, mongodep.Driver(direct(set[0].Addr())))
	conformance.Await(tw.T, pinned, deps.Up)
	tw.Change(func() { set[0].Do(bson.D{{Key: "replSetStepDown", Value: 600}, {Key: "force", Value: true}}) })
	tw.WantStatus("Down for want of a primary", func(_ conformance.Form, s deps.Status) bool {
		return s.State == deps.Down && !s.Misconfigured && strings.Contains(s.Err.Error(), "has no primary")
	})
	for says, handle := range map[string]*deps.Handle[*mongo.Client]{"has no primary": reader, "read-only": pinned} {
		conformance.Eventually(tw.T, "a client that can use a secondary to be Up, with a Warning that says "+says, func() bool {
			s := handle.Status()
			return s.State == deps.Up && s.Warning != nil && strings.Contains(s.Warning.Error(), says)
		})
	}
	conformance.Must(tw.T, errors.Join(readerService.Stop(), pinnedService.Stop()))
	set[0].Do(bson.D{{Key: "replSetFreeze", Value: 0}})
	tw.WantHealthy()
	end()
	tw.Finish()
}
