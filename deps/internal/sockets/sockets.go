// Package sockets tracks the connections that a client library opens, so that a driver can close
// them when it gives the client up: the libraries wait on a half-open one for minutes.
package sockets

import (
	"maps"
	"net"
	"slices"
	"sync"
	"syscall"
)

// Set holds one client's open sockets. The zero value is ready, and safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	open   map[*socket]struct{}
	closed bool
}

// Track takes a dial's result and returns the connection to use in its place.
// After Close, it closes the connection and returns [net.ErrClosed].
func (s *Set) Track(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	tracked := &socket{Conn: conn, set: s}
	if !s.add(tracked) {
		conn.Close()
		return nil, net.ErrClosed
	}
	// go-redis peeks at the descriptor to notice a closed connection before it uses one.
	if raw, ok := conn.(syscall.Conn); ok {
		return rawSocket{tracked, raw}, nil
	}
	return layeredSocket{tracked}, nil
}

// IsEmpty reports whether no socket is open.
func (s *Set) IsEmpty() bool { return len(s.list()) == 0 }

// Drop closes every open socket.
func (s *Set) Drop() {
	for _, socket := range s.list() {
		socket.drop()
	}
}

// Close closes every open socket and refuses later ones.
func (s *Set) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.Drop()
}

func (s *Set) add(tracked *socket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	if s.open == nil {
		s.open = make(map[*socket]struct{})
	}
	s.open[tracked] = struct{}{}
	return true
}

func (s *Set) remove(tracked *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, tracked)
}

func (s *Set) list() []*socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.open))
}

type socket struct {
	net.Conn
	set *Set
}

func (s *socket) Close() error {
	s.set.remove(s)
	return s.Conn.Close()
}

// drop closes the transport beneath TLS, whose own Close may wait 5s to write a farewell.
func (s *socket) drop() {
	s.set.remove(s)
	s.transport().Close()
}

func (s *socket) transport() net.Conn {
	if layered, ok := s.Conn.(interface{ NetConn() net.Conn }); ok {
		return layered.NetConn()
	}
	return s.Conn
}

type rawSocket struct {
	*socket
	raw syscall.Conn
}

func (s rawSocket) SyscallConn() (syscall.RawConn, error) { return s.raw.SyscallConn() }

type layeredSocket struct{ *socket }

func (s layeredSocket) NetConn() net.Conn { return s.transport() }
