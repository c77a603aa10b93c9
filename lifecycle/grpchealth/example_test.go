package grpchealth_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/grpchealth"
)

func serveGRPC(service *lifecycle.Service, listener net.Listener) {
	server := grpc.NewServer(grpc.ConnectionTimeout(2 * time.Second))
	grpchealth.Register(server, service) // beside your own services

	service.Attach("grpc",
		func() error { return server.Serve(listener) },
		func(ctx context.Context) error {
			defer context.AfterFunc(ctx, server.Stop)() // at the cutoff, break off what still runs
			server.GracefulStop()
			return nil
		})
}

func ExampleRegister() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	app := fx.New(
		lifecycle.Module(lifecycle.Config{DrainDelay: time.Millisecond}),
		fx.Invoke(func(service *lifecycle.Service) { serveGRPC(service, listener) }),
		fx.NopLogger,
	)
	if err := app.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	printHealth(listener.Addr())
	if err := app.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: liveness SERVING, readiness SERVING
}

func ExampleModule() {
	const healthAddr = "127.0.0.1:0"
	app := fx.New(
		lifecycle.Module(lifecycle.Config{}),
		grpchealth.Module(grpchealth.Config{Addr: healthAddr}),
		fx.Invoke(func(lc fx.Lifecycle, port *grpchealth.Port) {
			lc.Append(fx.StartHook(func() { printHealth(port.Addr()) }))
		}),
		fx.Replace(lifecycle.Config{DrainDelay: -1}), // No balancer is watching this example.
		fx.NopLogger,
	)
	if err := app.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	if err := app.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: liveness SERVING, readiness NOT_SERVING
}

func printHealth(addr net.Addr) {
	conn, err := grpc.NewClient(addr.String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	check := func(name string) healthpb.HealthCheckResponse_ServingStatus {
		response, err := healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{Service: name})
		if err != nil {
			log.Fatal(err)
		}
		return response.Status
	}
	fmt.Printf("liveness %v, readiness %v\n", check(grpchealth.Liveness), check(grpchealth.Readiness))
}
