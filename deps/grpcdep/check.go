package grpcdep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// longestDrain is how long a server that is alive but not ready is taken to be draining. It is
	// fx's default stop timeout.
	longestDrain = 15 * time.Second
	// livenessService is the name under which package grpchealth answers through a drain.
	livenessService = "liveness"
	// unknownMethod is answered by gRPC itself, without any handler of the server's.
	unknownMethod = "/grpc.health.v1.Health/NoSuchMethod"
)

var (
	errNotServing = errors.New("the health service reports")
	errNoStream   = errors.New("every stream is taken, so the server cannot be checked: end long calls, or raise its MaxConcurrentStreams")
	errSlow       = errors.New("the server answers, but its health service is too slow for a check: look at its load and the network")
	errNotAsked   = errors.New("no second opinion was asked for")
)

// checkKey marks a check's context. The interceptors let it by, so that a circuit and a check
// cannot sway each other.
type checkKey struct{}

// A checker checks one channel.
type checker struct {
	service     string
	interceptor *interceptor // It is nil if the channel's calls cannot be seen.
	calls       *deps.Calls  // It is nil until the channel is watched.
	awaitsReady atomic.Bool
	spare       spare
	late        lateProbe
	reconnector reconnector
	lastServing atomic.Pointer[time.Time]
}

func (c *checker) check(ctx context.Context, conn *grpc.ClientConn) error {
	ctx, cancel := driverkit.ForCheck(context.WithValue(ctx, checkKey{}, true))
	defer cancel()
	endBackoff(ctx, conn)
	c.checkWhenReady(ctx, conn)

	repliesBefore := c.interceptor.replyCount()
	var via peer.Peer // It stays empty unless the call gets a stream.
	checkTime := driverkit.Remaining(ctx)
	secondOpinion := driverkit.Hedge(ctx, errNotAsked, func(ctx context.Context) error {
		c.late.start(ctx, checkTime, func(ctx context.Context) error { return c.askPatiently(ctx, conn) })
		return c.askApart(ctx)
	})
	err := c.ask(ctx, conn, c.service, grpc.Peer(&via))
	timedOut := status.Code(err) == codes.DeadlineExceeded
	second := secondOpinion()

	queued := timedOut && via.Addr == nil && conn.GetState() == connectivity.Ready
	if !queued {
		defer c.spare.keep(nil)
	}
	if !timedOut {
		c.late.forget()
	}
	switch {
	case errors.Is(err, errNotServing):
		if why := c.explainNotServing(ctx, conn); why != "" {
			return deps.Warn(named(conn, fmt.Errorf("%w, %s", err, why)))
		}
	case queued && errors.Is(second, errNotAsked):
		return watch.Inconclusive(named(conn, errNoStream))
	case queued:
		err = second // That every stream is taken says nothing about the server.
	case timedOut:
		slow := c.late.answered()
		if answered(second) {
			c.reconnector.reconnect(via.Addr, slow || c.interceptor.replyCount() != repliesBefore)
		}
		if slow {
			return deps.Warn(named(conn, errSlow))
		}
	}
	if err = describe(ctx, conn, err); err == nil || watch.IsWarning(err) {
		now := time.Now()
		c.lastServing.Store(&now)
	}
	return err
}

// endBackoff has a failed channel dial now, not in up to two minutes, and gives it a moment.
func endBackoff(ctx context.Context, conn *grpc.ClientConn) {
	if conn.GetState() != connectivity.TransientFailure {
		return
	}
	conn.ResetConnectBackoff()
	ctx, cancel := driverkit.Share(ctx, 0.1)
	defer cancel()
	conn.WaitForStateChange(ctx, connectivity.TransientFailure)
}

// checkWhenReady brings a check forward once a failed channel has reconnected, which may take longer
// than this check waits. Calls on it work from then on, and the status must not lag behind them.
func (c *checker) checkWhenReady(ctx context.Context, conn *grpc.ClientConn) {
	if c.calls == nil || conn.GetState() != connectivity.TransientFailure || c.awaitsReady.Swap(true) {
		return
	}
	go func() {
		defer c.awaitsReady.Store(false)
		if conn.WaitForStateChange(watch.Lifetime(ctx), connectivity.TransientFailure) {
			c.calls.CheckSoon()
		}
	}()
}

// explainNotServing returns why one NOT_SERVING is no outage, or "" if it may be one.
func (c *checker) explainNotServing(ctx context.Context, conn *grpc.ClientConn) string {
	// A balancer in the channel picks another backend for each call, and one in the network for
	// each connection.
	const another = "but another backend is serving"
	for range 2 {
		if c.ask(ctx, conn, c.service) == nil {
			return another
		}
	}
	if c.askApart(ctx) == nil {
		return another
	}
	if last := c.lastServing.Load(); last != nil && time.Since(*last) < longestDrain && c.ask(ctx, conn, livenessService) == nil {
		return "but the server is alive, and may be draining"
	}
	return ""
}

// askPatiently is what the late probe asks. Calls that cannot be seen cannot overrule a health
// service that hangs, so there any answer will do, from a server that has been seen to serve.
func (c *checker) askPatiently(ctx context.Context, conn *grpc.ClientConn) error {
	if c.interceptor != nil || c.lastServing.Load() == nil {
		return c.ask(ctx, conn, c.service)
	}
	err := conn.Invoke(ctx, unknownMethod, new(health.HealthCheckRequest), new(health.HealthCheckResponse), grpc.WaitForReady(false))
	if unimplemented(err) || rejected(err) {
		return nil
	}
	return err
}

// askApart tells a dead server from a connection that is busy or half-open, if there can be a second channel.
func (c *checker) askApart(ctx context.Context) error {
	if c.spare.build == nil {
		return errNotAsked
	}
	conn, err := c.spare.take()
	if err != nil {
		return err
	}
	if err = c.ask(ctx, conn, c.service); answered(err) || conn.GetState() == connectivity.Connecting {
		c.spare.keep(conn)
	} else {
		conn.Close() // It may be half-open itself, or backing off.
	}
	return err
}

func (c *checker) ask(ctx context.Context, conn *grpc.ClientConn, service string, opts ...grpc.CallOption) error {
	// Waiting for readiness would hide the cause behind a timeout.
	opts = append(opts, grpc.WaitForReady(false))
	reply, err := health.NewHealthClient(conn).Check(ctx, &health.HealthCheckRequest{Service: service}, opts...)
	switch code := status.Code(err); {
	case unimplemented(err):
		return nil // The server has no health service.
	case code == codes.NotFound && service == "":
		return nil // It reports on named services only.
	case code == codes.NotFound:
		return status.Errorf(code, "the health service does not know %q", service)
	case err == nil && reply.GetStatus() != health.HealthCheckResponse_SERVING:
		return fmt.Errorf("%w %v", errNotServing, reply.GetStatus())
	}
	return err
}

// unimplemented tells a gRPC server's answer from a web server's 404, which has the same code.
func unimplemented(err error) bool {
	return status.Code(err) == codes.Unimplemented && !strings.Contains(err.Error(), "unexpected HTTP status code")
}

// answered reports whether the result of ask came from a server.
func answered(err error) bool { return err == nil || errors.Is(err, errNotServing) || rejected(err) }
