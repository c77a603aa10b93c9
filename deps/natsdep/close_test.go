package natsdep_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps/natsdep"
)

// Watermill's subscriber begins a drain, and the hook of a replaced module then closes the connection.
// This test is not with those on a real server, since only older versions of nats.go have the fault.
func TestCloseDoesNotWaitForTheDrainOfAClosedConnection(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	within := func(d time.Duration, holds func() bool) bool {
		for end := time.Now().Add(d); !holds() && time.Now().Before(end); {
			time.Sleep(5 * time.Millisecond)
		}
		return holds()
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	go serveOneClient(listener)
	driver := natsdep.Driver(listener.Addr().String())
	conn, err := driver.New()
	must(err)
	defer conn.Close()
	must(driver.Check(t.Context(), conn))

	orders, err := conn.SubscribeSync("orders") // Its unread message holds the drain up.
	must(err)
	must(conn.Flush())
	must(conn.Drain())
	if !within(time.Minute, orders.IsDraining) {
		t.Fatal("the drain has not begun")
	}
	conn.Close()
	within(time.Second/2, conn.IsDraining) // An older nats.go now takes it for open again.

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	must(driver.Close(ctx, conn))
}

// serveOneClient answers pings, and gives each subscription one message.
func serveOneClient(listener net.Listener) {
	client, err := listener.Accept()
	if err != nil {
		return
	}
	defer client.Close()
	fmt.Fprint(client, "INFO {}\r\n")
	for lines := bufio.NewScanner(client); lines.Scan(); {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "PING":
			fmt.Fprint(client, "PONG\r\n")
		case "SUB":
			fmt.Fprintf(client, "MSG %s %s 0\r\n\r\n", words[1], words[len(words)-1])
		}
	}
}
