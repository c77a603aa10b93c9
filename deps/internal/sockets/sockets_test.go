package sockets

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"
)

func trackPipe(t *testing.T, set *Set) (tracked, peer net.Conn) {
	t.Helper()
	conn, peer := net.Pipe()
	t.Cleanup(func() { peer.Close() })
	tracked, err := set.Track(conn, nil)
	if err != nil {
		t.Fatal(err)
	}
	return tracked, peer
}

func isClosed(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) != nil }

func TestDropSuspectsSparesSocketsThatSpokeOrAreNew(t *testing.T) {
	var set Set
	mute, _ := trackPipe(t, &set)
	spoke, peer := trackPipe(t, &set)
	set.Suspect()
	newer, _ := trackPipe(t, &set)
	go io.WriteString(peer, "x") //nolint:errcheck // the read below fails with it
	if _, err := spoke.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	set.DropSuspects()
	if !isClosed(mute) || isClosed(spoke) || isClosed(newer) {
		t.Errorf("closed: mute %t, spoke %t, newer %t", isClosed(mute), isClosed(spoke), isClosed(newer))
	}
	spoke.Close()
	if n := len(set.list()); n != 1 {
		t.Errorf("the set holds %d sockets, want 1", n)
	}
}

func TestCloseRefusesLateDials(t *testing.T) {
	var set Set
	early, _ := trackPipe(t, &set)
	set.Close()
	late, _ := net.Pipe()
	if _, err := set.Track(late, nil); !errors.Is(err, net.ErrClosed) || !isClosed(late) || !isClosed(early) {
		t.Errorf("error %v; closed: early %t, late %t", err, isClosed(early), isClosed(late))
	}
}

func TestDescriptorShowsOnlyWhereThereIsOne(t *testing.T) {
	var set Set
	tcp, _ := set.Track(&net.TCPConn{}, nil)
	pipe, _ := trackPipe(t, &set)
	_, tcpHasOne := tcp.(syscall.Conn)
	_, pipeHasOne := pipe.(syscall.Conn)
	if !tcpHasOne || pipeHasOne {
		t.Errorf("syscall.Conn: TCP %t, pipe %t", tcpHasOne, pipeHasOne)
	}
}
