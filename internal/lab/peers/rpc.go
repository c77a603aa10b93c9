package main

import (
	"context"
	"io"
	"net"
	"net/http"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/deps/httpdep"
)

func measureRPC(l *lab) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }() // It ends at Stop.
	l.cleanup(server.Stop)
	target, plaintext := listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())
	channel := func() *grpc.ClientConn {
		conn, err := grpc.NewClient(target, plaintext)
		must(err)
		l.cleanup(func() { conn.Close() })
		return conn
	}
	compareRPC(l, "A gRPC call", channel, grpcdep.Driver(target, plaintext), func(conn *grpc.ClientConn) error {
		_, err := grpc_health_v1.NewHealthClient(conn).Check(context.Background(), new(grpc_health_v1.HealthCheckRequest))
		return err
	})

	url := l.listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "answer") }))
	plainClient := func() *http.Client {
		client := &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}
		l.cleanup(client.CloseIdleConnections)
		return client
	}
	compareRPC(l, "An HTTP request", plainClient, httpdep.Driver(url), func(client *http.Client) error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	})
}

// compareRPC times call on the driver's bare client, watched and then guarded, against the plain one.
// A second plain client shows how far two that do the same can differ.
func compareRPC[T any](l *lab, what string, newPlain func() T, driver deps.Driver[T], call func(T) error) {
	on := func(client T) operation {
		wrong := what + " failed"
		return shared(func() { l.expect(call(client) == nil, wrong) })
	}
	var watched, guarded T
	l.serve(deps.Critical("server", patience, driver), fx.Populate(&watched))
	s := l.serve(deps.Critical("server", patience, driver, deps.Guarded()), fx.Populate(&guarded))
	plainClient := newPlain()
	l.cost(alone.of(what+", on a second plain client"), l.raceAlike(alone, on(newPlain()), on(plainClient)), noTarget)
	l.cost(alone.of(what+", watched"), l.raceAlike(alone, on(watched), on(plainClient)), atMost(1.03))
	l.cost(alone.of(what+", guarded"), l.raceAlike(alone, on(guarded), on(plainClient)), atMost(1.03))
	l.added(what+", guarded: allocations", l.allocations(on(guarded)), l.allocations(on(plainClient)), noTarget)
	s.mustHaveCounted(`readyfx_dependency_calls_total\{.*outcome="success".*\}`)
}
