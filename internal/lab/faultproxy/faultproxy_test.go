package faultproxy_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

const (
	patience = 30 * time.Second
	moment   = 200 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve starts a server that answers each line with its own name.
func serve(t *testing.T, name string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					fmt.Fprint(conn, name)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func dial(t *testing.T, proxy *faultproxy.Proxy) net.Conn {
	conn, err := net.Dial("tcp", proxy.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func read(conn net.Conn, limit time.Duration) (string, error) {
	reply := make([]byte, 1)
	_ = conn.SetReadDeadline(time.Now().Add(limit)) // The read reports a closed connection.
	_, err := conn.Read(reply)
	return string(reply), err
}

func wantReply(t *testing.T, conn net.Conn, line, want string) {
	t.Helper()
	fmt.Fprint(conn, line)
	if got, err := read(conn, patience); got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func wantSilence(t *testing.T, conn net.Conn) {
	t.Helper()
	fmt.Fprintln(conn)
	if got, err := read(conn, moment); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %q (%v), want no reply", got, err)
	}
}

func TestRestoreDeliversWhatWasHeld(t *testing.T) {
	for name, fault := range map[string]func(*faultproxy.Proxy){
		"freeze":      (*faultproxy.Proxy).Freeze,
		"delay":       func(p *faultproxy.Proxy) { p.Delay(time.Hour) },
		"slow logins": func(p *faultproxy.Proxy) { p.DelayLogins(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			proxy := faultproxy.Start(t, serve(t, "a"))
			fault(proxy)
			conn := dial(t, proxy)
			wantSilence(t, conn)
			proxy.Restore()
			wantReply(t, conn, "", "a")
		})
	}
}

func TestDelayAddsToEachRoundTrip(t *testing.T) {
	proxy := faultproxy.Start(t, serve(t, "a"))
	proxy.Delay(moment)
	began := time.Now()
	wantReply(t, dial(t, proxy), "\n", "a")
	if took := time.Since(began); took < moment {
		t.Errorf("a round trip took %v", took)
	}
}

func TestConnectionsShareANarrowLink(t *testing.T) {
	proxy := faultproxy.Start(t, serve(t, "a"))
	proxy.Narrow(400_000)
	began := time.Now()
	var senders sync.WaitGroup
	for range 4 {
		conn := dial(t, proxy)
		senders.Go(func() { wantReply(t, conn, strings.Repeat("x", 50_000)+"\n", "a") })
	}
	senders.Wait()
	if took := time.Since(began); took < 2*moment {
		t.Errorf("half a second's bytes took %v", took)
	}
}

func TestFaultsThatTellOldConnectionsFromNew(t *testing.T) {
	proxy := faultproxy.Start(t, serve(t, "a"))
	old := dial(t, proxy)
	wantReply(t, old, "\n", "a")

	proxy.MoveTo(serve(t, "b"))
	wantReply(t, dial(t, proxy), "\n", "b")
	wantReply(t, old, "\n", "a")

	proxy.DelayLogins(time.Hour)
	wantSilence(t, dial(t, proxy))
	wantReply(t, old, "\n", "a")
	proxy.Restore()

	proxy.FailOver()
	wantSilence(t, old)
	wantReply(t, dial(t, proxy), "\n", "b")

	proxy.Disconnect()
	if _, err := read(old, patience); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("after Disconnect, a read gave %v", err)
	}
	wantReply(t, dial(t, proxy), "\n", "b")
	if got := proxy.Accepted(); got != 5 {
		t.Errorf("%d connections were accepted, want 5", got)
	}
}
