package load

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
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

func (c *client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
	}
	c.conn, c.sent = nil, 0
}
