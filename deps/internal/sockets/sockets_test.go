package sockets

import (
	"errors"
	"net"
	"syscall"
	"testing"
	"time"
)

func trackPipe(t *testing.T, set *Set) net.Conn {
	t.Helper()
	conn, peer := net.Pipe()
	t.Cleanup(func() { peer.Close() })
	tracked, err := set.Track(conn, nil)
	if err != nil {
		t.Fatal(err)
	}
	return tracked
}

func isClosed(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) != nil }

func TestAClosedSocketLeavesTheSet(t *testing.T) {
	var set Set
	closed := trackPipe(t, &set)
	trackPipe(t, &set)
	closed.Close()
	if n := len(set.list()); n != 1 {
		t.Errorf("the set holds %d sockets, want 1", n)
	}
}

func TestCloseRefusesLateDials(t *testing.T) {
	var set Set
	early := trackPipe(t, &set)
	set.Close()
	late, _ := net.Pipe()
	if _, err := set.Track(late, nil); !errors.Is(err, net.ErrClosed) || !isClosed(late) || !isClosed(early) {
		t.Errorf("error %v; closed: early %t, late %t", err, isClosed(early), isClosed(late))
	}
}

func TestDescriptorShowsOnlyWhereThereIsOne(t *testing.T) {
	var set Set
	tcp, _ := set.Track(&net.TCPConn{}, nil)
	pipe := trackPipe(t, &set)
	_, tcpHasOne := tcp.(syscall.Conn)
	_, pipeHasOne := pipe.(syscall.Conn)
	if !tcpHasOne || pipeHasOne {
		t.Errorf("syscall.Conn: TCP %t, pipe %t", tcpHasOne, pipeHasOne)
	}
}
