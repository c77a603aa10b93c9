package grpcdep

import (
	"context"
	"fmt"
	"net"
	"sync"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// openSockets holds a channel's sockets. Each has a set of its own, so that one mute backend
// costs no quiet stream to another. The zero value is ready.
type openSockets struct{ all sync.Map } // keyed by *socket

type socket struct {
	net.Conn
	alone sockets.Set
	owner *openSockets
}

func (s *socket) Close() error {
	s.owner.all.Delete(s)
	return s.Conn.Close()
}

func (o *openSockets) track(conn net.Conn, err error) (net.Conn, error) {
	s := &socket{owner: o}
	if s.Conn, err = s.alone.Track(conn, err); err != nil {
		return nil, err
	}
	o.all.Store(s, nil)
	return s, nil
}

// each visits the socket that carried a call to via, or every socket if via is empty.
func (o *openSockets) each(via peer.Peer, visit func(*sockets.Set)) {
	for key := range o.all.Range {
		s := key.(*socket)
		if via.Addr == nil || fmt.Sprint(via.LocalAddr, via.Addr) == fmt.Sprint(s.LocalAddr(), s.RemoteAddr()) {
			visit(&s.alone)
		}
	}
}

func (o *openSockets) dropSuspects() { o.each(peer.Peer{}, (*sockets.Set).DropSuspects) }
func (o *openSockets) drop()         { o.each(peer.Peer{}, (*sockets.Set).Drop) }

// trackingCredentials track the sockets that a proxy or the user's dialer made.
type trackingCredentials struct {
	credentials.TransportCredentials
	open *openSockets
}

func (c trackingCredentials) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if _, tracked := conn.(*socket); tracked {
		return c.TransportCredentials.ClientHandshake(ctx, authority, conn)
	}
	conn, err := c.open.track(conn, nil)
	if err != nil {
		return nil, nil, err
	}
	return c.TransportCredentials.ClientHandshake(ctx, authority, conn)
}

func (c trackingCredentials) Clone() credentials.TransportCredentials {
	return trackingCredentials{c.TransportCredentials.Clone(), c.open}
}
