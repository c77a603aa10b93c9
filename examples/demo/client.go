package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/readyfx/readyfx/examples/orders"
)

// A client calls the service over HTTP, on a keep-alive connection of its own.
type client struct {
	url  string
	http *http.Client
}

func newClient(url string) *client {
	return &client{url: url, http: &http.Client{Timeout: patience, Transport: &http.Transport{}}}
}

func (c *client) hangUp() { c.http.CloseIdleConnections() }

// A reply is the outcome of one request.
type reply struct {
	status     int // It is zero if no answer came.
	retryAfter string
	order      orders.Order // It is set when status is 201.
	took       time.Duration
	err        error
}

func (r reply) created() bool { return r.status == http.StatusCreated }

func (r reply) saysRetry() bool {
	return r.status == http.StatusServiceUnavailable && r.retryAfter != ""
}

func (r reply) String() string {
	switch {
	case r.err != nil:
		return r.err.Error()
	case r.retryAfter != "":
		return fmt.Sprintf("%d with Retry-After: %s", r.status, r.retryAfter)
	default:
		return fmt.Sprint(r.status)
	}
}

// order places one order, with a new ID.
func (c *client) order(ctx context.Context) reply {
	return c.send(ctx, http.MethodPost, "/orders", fmt.Sprintf(`{"id": %q, "item": "tea", "quantity": 2}`, rand.Text()))
}

// probes asks both probes, and reports what they said and whether both passed.
func (c *client) probes(ctx context.Context) (answers string, pass bool) {
	live, ready := c.send(ctx, http.MethodGet, "/livez", ""), c.send(ctx, http.MethodGet, "/readyz", "")
	return fmt.Sprintf("/livez %v, /readyz %v", live, ready), live.status == http.StatusOK && ready.status == http.StatusOK
}

func (c *client) send(ctx context.Context, method, path, body string) reply {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	began := time.Now()
	resp, err := c.http.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return reply{err: err}
	}

	r := reply{status: resp.StatusCode, retryAfter: resp.Header.Get("Retry-After"), took: time.Since(began)}
	if r.created() {
		if err := json.Unmarshal(answer, &r.order); err != nil {
			return reply{err: err}
		}
	}
	return r
}
