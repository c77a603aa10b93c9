package grpcdep

import (
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// checkKey marks a check's context. The interceptors let it by, so that a circuit and a check
// cannot sway each other.
type checkKey struct{}

// A checker checks one channel.
type checker struct {
	service string
	open    openSockets
	spare   spare
}

func (c *checker) check(ctx context.Context, conn *grpc.ClientConn) error {
	ctx, cancel := driverkit.ForCheck(context.WithValue(ctx, checkKey{}, true))
	defer cancel()
	endBackoff(ctx, conn)

	second := make(chan error, 1)
	hedge := time.AfterFunc(driverkit.Remaining(ctx)/3, func() { second <- c.askApart(ctx) })
	var via peer.Peer // stays empty unless the call gets a stream
	err := c.ask(ctx, conn, grpc.Peer(&via))
	timedOut := status.Code(err) == codes.DeadlineExceeded
	if !timedOut {
		cancel()
	}
	apartErr := err
	if !hedge.Stop() {
		apartErr = <-second
	}

	queued := timedOut && via.Addr == nil && conn.GetState() == connectivity.Ready
	if !queued {
		c.spare.keep(nil)
	}

	switch {
	case !timedOut:
	case queued && status.Code(apartErr) != codes.DeadlineExceeded:
		err = apartErr // every stream is taken, which says nothing about the server
	case via.Addr != nil && apartErr == nil:
		// One miss is not enough: the call may have got its stream at the last moment.
		c.open.each(via, (*sockets.Set).DropSuspects)
		fallthrough
	default:
		c.open.each(via, (*sockets.Set).Suspect)
	}
	return describe(conn, err)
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

// askApart tells a dead server from a channel that is busy or mute. Without a second channel, the
// server has the benefit of the doubt.
func (c *checker) askApart(ctx context.Context) error {
	if c.spare.build == nil {
		return nil
	}
	conn, err := c.spare.take()
	if err != nil {
		return err
	}
	if err = c.ask(ctx, conn); err == nil || conn.GetState() == connectivity.Connecting {
		c.spare.keep(conn)
	} else {
		conn.Close() // it may be mute itself, or backing off
	}
	return err
}

func (c *checker) ask(ctx context.Context, conn *grpc.ClientConn, opts ...grpc.CallOption) error {
	// Waiting for readiness would hide the cause behind a timeout.
	opts = append(opts, grpc.WaitForReady(false))
	reply, err := health.NewHealthClient(conn).Check(ctx, &health.HealthCheckRequest{Service: c.service}, opts...)
	switch code := status.Code(err); {
	case code == codes.Unimplemented && !strings.Contains(err.Error(), "unexpected HTTP status code"):
		return nil // a gRPC server with no health service, as opposed to a web server's 404
	case code == codes.NotFound && c.service == "":
		return nil // it reports on named services only
	case code == codes.NotFound:
		return status.Errorf(code, "the health service does not know %q", c.service)
	case err == nil && reply.GetStatus() != health.HealthCheckResponse_SERVING:
		return fmt.Errorf("the health service reports %v", reply.GetStatus())
	}
	return err
}
