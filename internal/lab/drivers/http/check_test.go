//go:build long

package http_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/servers"
	"github.com/readyfx/readyfx/internal/watch"
)

func TestOnlyAWhole2xxIsUp(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		s := startServer(t, p)
		conformance.Open(t, httpdep.Driver(p.url(s.addr, "/204"), trust))
		for path, says := range map[string]string{
			"/503": "503", "/429": "429", "/404": "must answer 2xx", "/302": "without a redirect", "/slow": "did not arrive in full",
		} {
			handle, service := conformance.Watch(t, httpdep.Driver(p.url(s.addr, path), trust))
			var down deps.Status
			// The first check may time out on a loaded machine.
			conformance.Eventually(t, "Down with "+says, func() bool {
				down = handle.Status()
				return down.State == deps.Down && strings.Contains(down.Err.Error(), says)
			})
			conformance.WantError(t, down.Err, s.addr)
			if down.Misconfigured {
				t.Errorf("%s reads as Misconfigured", path)
			}
			conformance.Must(t, service.Stop())
		}
	})
}

func TestSickStatusesOpenTheHandlesCircuit(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		s := startServer(t, p)
		for _, code := range []string{"500", "429"} {
			handle, service := conformance.Watch(t, httpdep.Driver(p.url(s.addr, "/200"), trust))
			conformance.Eventually(t, "status "+code+" to open the circuit", func() bool {
				return errors.Is(handle.Do(t.Context(), call(p.url(s.addr, "/"+code))), breaker.ErrOpen)
			})
			conformance.Must(t, service.Stop())
			conformance.WantError(t, errors.New(service.Log()), "status "+code)
		}
	})
}

func TestAFrozenServerIsATimeoutEvenWithAFullPool(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		s := startServer(t, p)
		proxy := conformance.Proxy(t, s.addr)
		driver := httpdep.Driver(p.url(proxy.Addr(), "/200"), trust, p.limit)
		client := conformance.Open(t, driver)
		s.saturate(client, p.url(proxy.Addr(), "/slow"))
		proxy.Freeze()
		if err := driver.Check(conformance.Within(t, conformance.Attempt), client); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
	})
}

type signer struct{ next http.RoundTripper }

func (s signer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.SetBasicAuth(servers.User, servers.Password)
	return s.next.RoundTrip(req)
}

func TestAFullPoolUnderAWrapperThatSigns(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		s := startServer(t, p)
		base := p.scheme + "://" + s.addr
		driver := httpdep.Driver(base+"/200", trust, p.limit, func(c *http.Client) { c.Transport = signer{c.Transport} })
		client := conformance.Open(t, driver)
		finish := s.saturate(client, base+"/slow")
		conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), client))
		conformance.Must(t, finish())
	})
}

type rerouter struct{ next http.RoundTripper }

func (r rerouter) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.URL.Path != "/slow" {
		req.URL.Path = "/200"
	}
	return r.next.RoundTrip(req)
}

func TestAFullPoolUnderAWrapperGoesByTheServersHealth(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		for path, wantUp := range map[string]bool{"/302": true, "/400": true, "/503": false} {
			s := startServer(t, p)
			driver := httpdep.Driver(p.url(s.addr, path), trust, p.limit, func(c *http.Client) { c.Transport = rerouter{c.Transport} })
			client, err := driver.New()
			conformance.Must(t, err)
			finish := s.saturate(client, p.url(s.addr, "/slow"))
			if err := driver.Check(conformance.Within(t, conformance.Patience), client); (err == nil) != wantUp {
				t.Errorf("%s on the separate connection: %v", path, err)
			}
			conformance.Must(t, errors.Join(finish(), driver.Close(t.Context(), client)))
		}
	})
}

func TestChecksGoAroundTheBreaker(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		s := startServer(t, p)
		b := breaker.New("rates", breaker.Config{Failures: 1, OpenFor: time.Hour, Timeout: conformance.Patience})
		driver := httpdep.Driver(p.url(s.addr, "/200"), trust, func(c *http.Client) { c.Transport = httpdep.RoundTripper(b, c.Transport) })
		client := conformance.Open(t, driver)
		conformance.WantError(t, call(p.url(s.addr, "/503"))(t.Context(), client), "503")
		conformance.Must(t, driver.Check(conformance.Within(t, conformance.Patience), client))
		err := call(p.url(s.addr, "/200"))(t.Context(), client)
		conformance.WantError(t, err, s.addr)
		if !errors.Is(err, breaker.ErrOpen) {
			t.Errorf("got %v, want an open circuit", err)
		}
	})
}

// The server ignores checks on the first connection, which so looks half-open though its call works.
func TestReplacingAnHTTP2ConnectionEndsNoCallOnIt(t *testing.T) {
	t.Parallel()
	b := startBackend(t)
	driver := httpdep.Driver("http://"+b.addr+"/healthz", http2.cleartext)
	client := conformance.Open(t, driver)
	var first atomic.Value
	release, result := make(chan struct{}), make(chan error)
	b.set(func(r *http.Request, isCheck bool) int {
		if !isCheck {
			first.Store(r.RemoteAddr)
			<-release
		} else if r.RemoteAddr == first.Load() {
			pause(r, time.Hour)
		}
		return 0
	})
	go func() { result <- b.post(t, client, "") }()
	conformance.Eventually(t, "the call to arrive", func() bool { return first.Load() != nil })
	passes := func() bool { return driver.Check(conformance.Within(t, conformance.Attempt), client) == nil }
	if passes() {
		t.Error("the check passed on the first connection")
	}
	conformance.Eventually(t, "a check to pass", passes)
	close(release)
	conformance.Must(t, <-result)
}

func TestOneDrainingBackendIsAWarning(t *testing.T) {
	t.Parallel()
	b := startBackend(t)
	driver := httpdep.Driver("http://" + b.addr + "/healthz")
	client := conformance.Open(t, driver)
	var draining atomic.Value // The pool's connection leads there.
	b.set(func(r *http.Request, _ bool) int {
		if draining.CompareAndSwap(nil, r.RemoteAddr); draining.Load() == r.RemoteAddr {
			return http.StatusServiceUnavailable
		}
		return 0
	})
	err := driver.Check(conformance.Within(t, conformance.Patience), client)
	conformance.WantError(t, err, "status 503", "another backend is serving")
	if !watch.IsWarning(err) {
		t.Error("it is no Warning")
	}
}
