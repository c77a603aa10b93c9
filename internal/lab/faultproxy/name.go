package faultproxy

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A movableName forwards each connection to whichever server it names when that connection opens.
// toxiproxy cannot change its upstream without closing every connection.
type movableName struct {
	listener net.Listener
	target   atomic.Pointer[string]
}

func startName(tb testing.TB, target string) *movableName {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatalf("starting the proxy's second hop: %v", err)
	}
	name := &movableName{listener: listener}
	name.target.Store(&target)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { forward(ctx, client, *name.target.Load()) })
		}
	})
	tb.Cleanup(func() {
		listener.Close()
		cancel()
		running.Wait()
	})
	return name
}

// forward copies both ways until either side closes, or ctx ends.
func forward(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var requests sync.WaitGroup
	requests.Go(func() { copyThenClose(server, client) })
	copyThenClose(client, server)
	requests.Wait()
}

func copyThenClose(to, from net.Conn) {
	defer to.Close()
	// The wrappers keep io.Copy from splicing, which would hold a pipe open for each direction.
	_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from}) // The peer sees any error as a close.
}
