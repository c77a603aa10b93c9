package load

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	connectTimeout = 2 * time.Second
	requestTimeout = 15 * time.Second
	// A Kubernetes Service balances connections and not requests, so a client that kept its
	// connection for good would never notice that its replica was taken out.
	requestsPerConnection = 10
)

// Ask sends one request, on a connection of its own.
func Ask(addr string, route Route, body string) Answer {
	c := client{addr: addr}
	defer c.hangUp()
	return c.ask(route, body)
}

// A client has one connection, and never retries. http.Transport would hide a lost GET by sending it again.
type client struct {
	addr    string
	conn    net.Conn
	replies *bufio.Reader
	sent    int
}

func (c *client) ask(route Route, body string) Answer {
	head, text, err := c.exchange(route, body)
	if c.sent++; err != nil || head.Close || c.sent == requestsPerConnection {
		c.hangUp()
	}
	a := Answer{Route: route, Replica: head.Header.Get("X-Replica")}
	switch {
	case err != nil:
		a.Failure = "no answer"
	case head.StatusCode != http.StatusOK:
		a.Failure = head.Status
	case text == "legacy":
		a.Failure = LegacyPath
	default:
		a.Word = text
	}
	return a
}

func (c *client) exchange(route Route, body string) (head http.Response, text string, err error) {
	if c.conn != nil && c.closedWhileIdle() {
		c.hangUp()
	}
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", c.addr, connectTimeout); err != nil {
			return head, "", err
		}
		c.replies = bufio.NewReader(c.conn)
	}
	if err := c.conn.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return head, "", err
	}
	if strings.HasPrefix(string(route), http.MethodGet) {
		body = ""
	}
	if _, err := fmt.Fprintf(c.conn, "%s HTTP/1.1\r\nHost: shop\r\nContent-Length: %d\r\n\r\n%s", route, len(body), body); err != nil {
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

// closedWhileIdle notices what any HTTP client would. Without it, each orderly close would count as a lost request.
func (c *client) closedWhileIdle() bool {
	_ = c.conn.SetReadDeadline(time.Now().Add(time.Millisecond)) // If it is closed, Peek says so.
	_, err := c.replies.Peek(1)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.sent = nil, 0
}
