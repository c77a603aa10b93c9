package httpdrain

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// patience bounds the waits that end at once in a passing test.
const patience = 20 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serveOnLoopback(t *testing.T, died func(error)) *Port {
	t.Helper()
	socket, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	port := Serve(socket, &http.Server{Handler: http.NotFoundHandler(), ReadHeaderTimeout: time.Hour},
		Owner{IsProbe: func(*http.Request) bool { return false }, Died: died, Log: slog.Default})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		Finish(ctx, new(Requests), port)
	})
	return port
}

func TestSilentConnectionsAreClosedWithoutShutdownsHelp(t *testing.T) {
	port := serveOnLoopback(t, func(err error) { t.Error(err) })
	var clients []net.Conn
	for _, text := range []string{"", "GET / HTTP/1.1\r\nHost: test\r\n\r\n"} {
		client, err := net.Dial("tcp", port.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		_ = client.SetDeadline(time.Now().Add(patience))
		_, _ = io.WriteString(client, text)
		clients = append(clients, client)
	}
	if _, err := clients[1].Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	pollUntil(ctx, func() bool { port.first.conns.closeQuiet(); return port.first.conns.empty() })
	for _, client := range clients {
		if _, err := io.ReadAll(client); err != nil {
			t.Errorf("the connection ended with %v, want a clean close", err)
		}
	}
}

func TestOwnerLearnsOfADeadListener(t *testing.T) {
	died := make(chan error, 1)
	_ = serveOnLoopback(t, func(err error) { died <- err }).first.listener.Close()
	select {
	case err := <-died:
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("the cause is %v", err)
		}
	case <-time.After(patience):
		t.Error("the owner was not told")
	}
}
