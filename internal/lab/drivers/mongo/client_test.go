//go:build long

package mongo_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/mongodep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

func usersMonitors(t *testing.T, server *servers.MongoServer) {
	var started, succeeded, failed, checkedOut, heartbeats atomic.Int32
	commands := &event.CommandMonitor{
		Started:   func(context.Context, *event.CommandStartedEvent) { started.Add(1) },
		Succeeded: func(context.Context, *event.CommandSucceededEvent) { succeeded.Add(1) },
		Failed:    func(context.Context, *event.CommandFailedEvent) { failed.Add(1) },
	}
	config := options.Client().SetMonitor(commands).SetPoolMonitor(&event.PoolMonitor{Event: func(e *event.PoolEvent) {
		if e.Type == event.ConnectionCheckedOut {
			checkedOut.Add(1)
		}
	}}).SetServerMonitor(&event.ServerMonitor{ServerHeartbeatSucceeded: func(*event.ServerHeartbeatSucceededEvent) { heartbeats.Add(1) }})

	var client *mongo.Client
	driver := mongodep.Driver(servers.URL("mongodb", server.Addr()), nil, config)
	conformance.Must(t, conformance.NewService(t, deps.Critical("db", conformance.Patience, driver), fx.Populate(&client)).Start())
	conformance.Must(t, insert(t.Context(), client))
	conformance.WantError(t, verdicts["bad query"](t.Context(), client), "$nonsense")
	got := [...]int32{started.Load(), succeeded.Load(), failed.Load(), checkedOut.Load(), min(heartbeats.Load(), 1)}
	if want := [...]int32{2, 1, 1, 2, 1}; got != want {
		t.Errorf("started, succeeded, failed, checked out, heartbeats: got %v, want %v", got, want)
	}
	if config.Monitor != commands {
		t.Error("the user's options were changed")
	}
}

func stopWaitsForCalls(t *testing.T, server *servers.MongoServer) {
	stop := func(call, budget time.Duration) (callErr, closeErr error) {
		began, ended := make(chan struct{}), make(chan error)
		driver := mongodep.Driver(direct(server.Addr()), options.Client().SetMonitor(&event.CommandMonitor{
			Started: func(_ context.Context, e *event.CommandStartedEvent) {
				if e.CommandName == "sleep" {
					close(began)
				}
			},
		}))
		client, err := driver.New()
		conformance.Must(t, err)
		go func(client *mongo.Client) { ended <- sleep(t.Context(), client, call) }(client)
		select {
		case <-began:
		case err := <-ended:
			t.Fatalf("the call did not begin: %v", err)
		}
		closeErr = driver.Close(conformance.Within(t, budget), client)
		return <-ended, closeErr
	}
	if callErr, closeErr := stop(time.Second, conformance.Patience); callErr != nil || closeErr != nil {
		t.Errorf("a call that fits the stop: it returned %v, and the close %v", callErr, closeErr)
	}
	callErr, closeErr := stop(time.Minute, conformance.Attempt)
	conformance.WantError(t, callErr)
	conformance.WantError(t, closeErr, "has cut 1 calls")
}

// A service that was written for the plain client leaves it to Disconnect to end its change streams.
func stopEndsChangeStreams(t *testing.T, server *servers.MongoServer) {
	driver := mongodep.Driver(direct(server.Addr()))
	client, err := driver.New()
	conformance.Must(t, err)
	var reading sync.WaitGroup
	for range 3 {
		stream, err := client.Database("shop").Collection("quiet").Watch(t.Context(), mongo.Pipeline{})
		conformance.Must(t, err)
		reading.Go(func() { stream.Next(t.Context()) })
	}
	conformance.Must(t, sleep(t.Context(), client, 100*time.Millisecond)) // The streams are waiting by now.
	conformance.Must(t, driver.Close(conformance.Within(t, conformance.Patience), client))
	reading.Wait()
}

// onlyTo sends every connection to one address.
type onlyTo string

func (addr onlyTo) DialContext(ctx context.Context, network, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, string(addr))
}

func seedsFromDNS(t *testing.T, server *servers.MongoServer) {
	uri := servers.URL("mongodb+srv", "db.example.test") + "/?tls=false"
	handle, _ := conformance.Watch(t, mongodep.Driver(uri, options.Client().SetDialer(onlyTo(server.Addr()))))
	conformance.Eventually(t, "a call, and no Warning", func() bool {
		return handle.Do(t.Context(), insert) == nil && handle.Status().Warning == nil
	})
}
