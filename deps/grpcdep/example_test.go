package grpcdep_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/grpcdep"
	"github.com/readyfx/readyfx/lifecycle"
)

func ExampleDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Critical("billing", 10*time.Second, grpcdep.Driver(os.Getenv("BILLING_TARGET"))),
	).Run()
}

// Generated code takes the bare channel, and fails fast while the dependency is Down.
func ExampleDriver_guarded() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		deps.Optional("billing", grpcdep.Driver(os.Getenv("BILLING_TARGET")), deps.Guarded()),
		fx.Provide(func(conn *grpc.ClientConn) grpc_health_v1.HealthClient { return grpc_health_v1.NewHealthClient(conn) }),
	).Run()
}

func ExampleUnaryInterceptor() {
	b := breaker.New("billing", breaker.Config{})
	driver := grpcdep.Driver(os.Getenv("BILLING_TARGET"),
		grpc.WithChainUnaryInterceptor(grpcdep.UnaryInterceptor(b)),
		grpc.WithChainStreamInterceptor(grpcdep.StreamInterceptor(b)),
	)
	fx.New(lifecycle.Module(lifecycle.Config{}), deps.Critical("billing", 10*time.Second, driver)).Run()
}

// The check follows one service, though the server as a whole is serving.
func ExampleHealthService() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server, statuses := grpc.NewServer(), health.NewServer()
	statuses.SetServingStatus("shop.Billing", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	grpc_health_v1.RegisterHealthServer(server, statuses)
	go func() { _ = server.Serve(listener) }() // until Stop
	defer server.Stop()

	driver := grpcdep.Driver(listener.Addr().String(),
		grpcdep.HealthService("shop.Billing"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	conn, err := driver.New()
	if err != nil {
		fmt.Println(err)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fmt.Println(errors.Unwrap(driver.Check(ctx, conn)))
	fmt.Println(driver.Close(ctx, conn))
	// Output:
	// the health service reports NOT_SERVING
	// <nil>
}

// The service keeps its own constructor, with keepalive to find a half-open connection.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{}),
		fx.Provide(func(lc fx.Lifecycle) (*grpc.ClientConn, error) {
			conn, err := grpc.NewClient("billing:50051", grpc.WithTransportCredentials(insecure.NewCredentials()),
				grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second})) // the server must allow it
			if err != nil {
				return nil, err
			}
			lc.Append(fx.StopHook(conn.Close))
			return conn, nil
		}),
		deps.Critical("billing", 10*time.Second, grpcdep.Provided(grpcdep.HealthService("shop.Billing"))),
	).Run()
}
