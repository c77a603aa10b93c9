package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// maxBody is how much of a body is read, to see that the response does not break off.
const maxBody = 1 << 20

// probeWords are the only bodies that are shown: any other may hold private data.
var probeWords = []string{"starting", "unready", "draining", "stalled", "overloaded", "unavailable"}

type answer struct {
	status   int
	revision string
	word     string   // It is one of probeWords, or empty.
	location *url.URL // It is nil without a usable Location header.
}

// newTransport keeps no connection, since a balancer may tie one to a replica.
func newTransport() *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, ForceAttemptHTTP2: true}
}

// ask makes one request. Its error is fit to print.
func ask(ctx context.Context, transport http.RoundTripper, target *url.URL, timeout time.Duration) (answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("--timeout of %v has passed", timeout))
	defer cancel()
	explain := func(err error) string {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return showUntrusted(err.Error())
	}

	// An http.Client would follow redirects, and quote URLs in its errors.
	resp, err := transport.RoundTrip(newRequest(target).WithContext(ctx))
	if err != nil {
		return answer{}, fmt.Errorf("%s gave no answer: %s", showURL(target), explain(err))
	}
	defer resp.Body.Close()

	// Two values that differ match no revision.
	got := answer{status: resp.StatusCode, revision: strings.Join(slices.Compact(resp.Header.Values("X-App-Revision")), ", ")}
	got.location, _ = resp.Location() // The location is only shown, so a bad one is left out.
	if got.status == http.StatusSwitchingProtocols {
		return got, nil // The body is now the connection itself, which ctx no longer ends.
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody))
	if err != nil && got.status == http.StatusOK {
		return answer{}, fmt.Errorf("%s answered 200 with %s, but its body broke off: %s", showURL(target), got.showRevision(), explain(err))
	}
	if slices.Contains(probeWords, string(body)) {
		got.word = string(body)
	}
	return got, nil
}

func newRequest(target *url.URL) *http.Request {
	req := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{
		"User-Agent":    {"smokecheck"},
		"Cache-Control": {"no-cache"},
	}}
	if user := target.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return req
}
