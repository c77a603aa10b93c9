// Package grpchealth answers the standard gRPC health service, grpc.health.v1,
// from a [lifecycle.Service]. The names are [Liveness], [Readiness] and "", which
// means readiness.
//
// [Register] adds it to the server that takes your traffic. [Module] serves it on
// a port of its own, which also answers before that server starts and after it stops.
package grpchealth

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/internal/testhooks"
	"github.com/readyfx/readyfx/lifecycle"
)

// A probe may ask for these service names, or for "".
const (
	// Liveness is SERVING while [lifecycle.Service.Live] is true, so also during the start and the drain.
	Liveness = "liveness"
	// Readiness is SERVING while [lifecycle.Service.Ready] is true.
	Readiness = "readiness"
)

// watchEvery is how often a Watch reads the status, which is a few atomic loads.
// Polling keeps signalling off the path of requests, which can change readiness.
const watchEvery = 200 * time.Millisecond

var (
	errUnknownName = status.Error(codes.NotFound, `unknown service: ask for "liveness", "readiness" or ""`)
	errStopping    = status.Error(codes.Unavailable, "the server is stopping")
)

// Register adds the health service to server, which must not be serving yet.
// It may be called for several servers, and concurrently.
//
// A Watch learns of the drain at once, and of other changes within 200ms. It ends
// with UNAVAILABLE after [lifecycle.Config.DrainDelay], so it never holds up a
// GracefulStop that is part of the stop. The service counts as taking traffic, and
// waits out that delay even if server is run by hooks and not by
// [lifecycle.Service.Attach].
func Register(server grpc.ServiceRegistrar, service *lifecycle.Service) {
	var started atomic.Bool
	stopping := make(chan struct{})
	// The shutdown function of an attached server runs when the drain delay is over.
	service.Attach(testhooks.HealthServer,
		func() error { started.Store(true); <-stopping; return nil },
		func(context.Context) error { close(stopping); return nil })
	// A start that fails shuts down nothing that is attached.
	aborted := func() bool { return isClosed(service.Draining()) && !started.Load() }
	register(server, &health{service: service, stopping: stopping, aborted: aborted})
}

type health struct {
	healthpb.UnimplementedHealthServer
	service *lifecycle.Service

	// Every Watch ends once stopping is closed or aborted returns true.
	stopping <-chan struct{}
	aborted  func() bool
}

func (h *health) statusOf(name string) healthpb.HealthCheckResponse_ServingStatus {
	var passes bool
	switch name {
	case Liveness:
		passes = h.service.Live()
	case Readiness, "":
		passes = h.service.Ready()
	default:
		return healthpb.HealthCheckResponse_SERVICE_UNKNOWN
	}
	if passes {
		return healthpb.HealthCheckResponse_SERVING
	}
	return healthpb.HealthCheckResponse_NOT_SERVING
}

func (h *health) Check(_ context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	current := h.statusOf(request.GetService())
	if current == healthpb.HealthCheckResponse_SERVICE_UNKNOWN {
		return nil, errUnknownName
	}
	return &healthpb.HealthCheckResponse{Status: current}, nil
}

// Watch outlives the beginning of the drain, and sends nothing on a stream that it
// will not keep: a client that got a message watches again without any backoff.
func (h *health) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	if h.over() {
		return errStopping
	}
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	draining := h.service.Draining()
	sent := healthpb.HealthCheckResponse_UNKNOWN
	for {
		over := h.over() // It is read first, so that the last status sent is the drain's.
		if current := h.statusOf(request.GetService()); current != sent {
			if err := stream.Send(&healthpb.HealthCheckResponse{Status: current}); err != nil {
				return err
			}
			sent = current
		}
		if over {
			return errStopping
		}
		select {
		case <-tick.C:
		case <-draining:
			draining = nil
		case <-h.stopping:
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		}
	}
}

func (h *health) over() bool { return isClosed(h.stopping) || h.aborted != nil && h.aborted() }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
