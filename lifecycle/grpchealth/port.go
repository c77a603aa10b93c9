package grpchealth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/readyfx/readyfx/lifecycle"
)

// The port has no authentication, so what one client can hold is bounded.
const (
	handshakeTimeout = 10 * time.Second
	maxRequestBytes  = 4 << 10
	maxStreams       = 100
)

// Port is the health port. [Module] provides it, and it is safe for concurrent use.
type Port struct {
	addr    string
	service *lifecycle.Service
	log     func() *slog.Logger
	bound   atomic.Pointer[net.Addr]

	// The open method sets the remaining fields.
	server   *grpc.Server
	stopping chan struct{}
	hangUp   context.CancelFunc
	serving  sync.WaitGroup
}

// Addr returns the port's address. It is nil before the start, and if Config.Addr is empty.
func (p *Port) Addr() net.Addr {
	if addr := p.bound.Load(); addr != nil {
		return *addr
	}
	return nil
}

func (p *Port) open() error {
	listener, err := net.Listen("tcp", p.addr)
	if err != nil {
		return fmt.Errorf(`cannot listen on grpchealth.Config.Addr %q: %w: choose a free address, such as ":8086"`, p.addr, err)
	}
	bound := listener.Addr()
	p.bound.Store(&bound)
	p.stopping = make(chan struct{})
	p.server = grpc.NewServer(grpc.ConnectionTimeout(handshakeTimeout), grpc.MaxRecvMsgSize(maxRequestBytes), grpc.MaxConcurrentStreams(maxStreams))
	register(p.server, &health{service: p.service, stopping: p.stopping})
	p.log().Info("gRPC health port is listening", "addr", listener.Addr().String())

	open, hangUp := context.WithCancel(context.Background())
	p.hangUp = hangUp
	p.serving.Go(func() {
		err := p.server.Serve(hangUpListener{listener, open})
		if err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			p.log().Error("gRPC health port died, and its probes fail", "addr", listener.Addr().String(), "error", err)
		}
	})
	return nil
}

func (p *Port) close(ctx context.Context) {
	close(p.stopping)
	defer p.hangUp()
	defer context.AfterFunc(ctx, p.hangUp)()
	p.server.GracefulStop()
	p.serving.Wait()
}

// hangUpListener closes its connections when a context ends. grpc.Server.Stop
// will not do: it waits for a client that has connected and says nothing.
type hangUpListener struct {
	net.Listener
	open context.Context
}

func (l hangUpListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return hangUpConn{conn, context.AfterFunc(l.open, func() { _ = conn.Close() })}, nil
}

type hangUpConn struct {
	net.Conn
	forget func() bool
}

func (c hangUpConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
