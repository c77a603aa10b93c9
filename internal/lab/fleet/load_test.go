//go:build linux && long

package fleet_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"
)

const clientTimeout = 15 * time.Second

// A route is a method and a path of the replica.
type route string

const (
	catalog  route = "GET /catalog"
	orders   route = "POST /orders"
	checkout route = "GET /checkout"
	reports  route = "GET /report"
	jobs     route = "POST /jobs"
)

// A lane is the load on one route. Its clients each have one request open at most, so they fall
// below the rate when answers are slow.
type lane struct {
	route              route
	clients, perSecond int
}

// An answer is what came of one request.
type answer struct {
	replica, word string
	failure       string // empty for a whole 200
}

// drive is one client of the lane. It lets its last request finish when ctx ends.
func (l lane) drive(ctx context.Context, addr string, record func(route, answer, time.Duration)) {
	client := keepAlive{addr: addr}
	defer client.hangUp()
	every := time.Second * time.Duration(l.clients) / time.Duration(l.perSecond)
	for pause := rand.N(every); ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		began := time.Now()
		got := client.ask(l.route, "one")
		record(l.route, got, time.Since(began))
		// Without jitter, round robin would give each route the same few replicas.
		pause = every/2 + rand.N(every) - time.Since(began)
	}
}

// keepAlive is a client with one connection. http.Transport would hide a lost GET by sending it again.
type keepAlive struct {
	addr    string
	conn    net.Conn
	replies *bufio.Reader
}

func (c *keepAlive) ask(r route, body string) answer {
	resp, text, err := c.exchange(r, body)
	if err != nil || resp.Close {
		c.hangUp()
	}
	switch {
	case err != nil:
		return answer{failure: "no answer"}
	case resp.StatusCode != http.StatusOK:
		return answer{replica: resp.Header.Get("X-Replica"), failure: resp.Status}
	case text == "legacy":
		return answer{failure: legacyPath}
	}
	return answer{replica: resp.Header.Get("X-Replica"), word: text}
}

const legacyPath = "the legacy path"

func (c *keepAlive) exchange(r route, body string) (head http.Response, text string, err error) {
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", c.addr, clientTimeout); err != nil {
			return head, "", err
		}
		c.replies = bufio.NewReader(c.conn)
	}
	if err := c.conn.SetDeadline(time.Now().Add(clientTimeout)); err != nil {
		return head, "", err
	}
	if strings.HasPrefix(string(r), http.MethodGet) {
		body = ""
	}
	if _, err := fmt.Fprintf(c.conn, "%s HTTP/1.1\r\nHost: shop\r\nContent-Length: %d\r\n\r\n%s", r, len(body), body); err != nil {
		return head, "", err
	}
	resp, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return head, "", err
	}
	defer resp.Body.Close()
	read, err := io.ReadAll(resp.Body)
	return *resp, string(read), err
}

func (c *keepAlive) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}
