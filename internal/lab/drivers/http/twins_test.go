//go:build long

package http_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/httpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

type (
	library  = conformance.Library[*http.Client]
	twins    = conformance.Twins[*http.Client]
	traffic  = conformance.Traffic[*http.Client]
	scenario = conformance.Scenario[*http.Client]
	twinCall = func(context.Context, *http.Client, conformance.Request) error
)

func ask(query string) twinCall {
	return func(ctx context.Context, client *http.Client, r conformance.Request) error {
		return post(ctx, client, "http://"+r.Addr()+"/work?"+query, r.Payload)
	}
}

func (p protocol) library(t *testing.T) library {
	checkURL := func(r *conformance.Route) string { return "http://" + r.Addr() + "/healthz" }
	return library{
		Servers:  []string{startBackend(t).addr},
		Plain:    func(*conformance.Route) (*http.Client, error) { return p.plainClient(), nil },
		Close:    func(_ context.Context, client *http.Client) error { client.CloseIdleConnections(); return nil },
		Driver:   func(r *conformance.Route) deps.Driver[*http.Client] { return httpdep.Driver(checkURL(r), p.cleartext) },
		Provided: func(r *conformance.Route) deps.Source[*http.Client] { return httpdep.Provided(checkURL(r)) },
		Guards:   true, GuardsProvided: true,
		Every:  time.Second,
		Call:   ask(""),
		Slow:   ask("takes=3s"),
		Benign: map[string]twinCall{"not found": ask("status=404")},
	}
}

func onlyWhenLong(s *scenario) { s.Long = true }

// TestTwins is not parallel, since its load would starve the other tests' sped-up checks.
func TestTwins(t *testing.T) {
	t.Run("active", twinsWithACheckURL)
	t.Run("passive", twinsOfThePassiveForm)
}

func twinsWithACheckURL(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, p protocol) {
		l := p.library(t)
		if p == http2 { // The forms differ in nothing that depends on the protocol.
			l.Only = func(f conformance.Form) bool {
				return f.Access == conformance.Bare && !f.Provided || f.Access == conformance.Guarded && f.Provided
			}
			l.Adjust = onlyWhenLong
		}
		conformance.RunTwins(t, l,
			scenario{Name: "hung health and quick calls", Long: true, StaysUp: true, StaysClosed: true, Script: healthAlone(func(r *http.Request) int {
				pause(r, time.Hour)
				return 0
			})},
			scenario{Name: "a backend that drains", Long: true, StaysUp: true, StaysClosed: true,
				Script: healthAlone(func(*http.Request) int { return http.StatusServiceUnavailable })},
			scenario{Name: "a token that only calls carry", Long: true, StaysUp: true, StaysClosed: true,
				Script: healthAlone(func(*http.Request) int { return http.StatusUnauthorized })},
			scenario{Name: "every worker taken", Long: true, Script: everyWorkerTaken},
			scenario{Name: "calls fail while checks pass", Long: true, StaysUp: true, Script: failingCalls},
			scenario{Name: "silent failover", Long: true, Script: silentFailover},
		)
	})
}

func twinsOfThePassiveForm(t *testing.T) {
	t.Parallel()
	l := http1.library(t)
	l.Driver = func(r *conformance.Route) deps.Driver[*http.Client] { return httpdep.Passive("http://" + r.Addr()) }
	l.Only = func(f conformance.Form) bool { return !f.Provided && f.Access != conformance.Handle }
	l.Adjust = onlyWhenLong
	conformance.RunTwins(t, l,
		scenario{Name: "calls fail while connections open", Script: failingCalls},
		scenario{Name: "silent failover of a busy HTTP2 connection", Script: func(tw *twins) {
			tw.Library.Plain = func(*conformance.Route) (*http.Client, error) { return http2.plainClient(), nil }
			tw.Library.Driver = func(r *conformance.Route) deps.Driver[*http.Client] {
				return httpdep.Passive("http://"+r.Addr(), http2.cleartext)
			}
			tw.Start()
			tw.Inflict((*faultproxy.Proxy).FailOver)
			tw.Send(traffic{Deadline: 2500 * time.Millisecond})
			tw.WantWarning("")
			tw.WantHealthy()
		}},
	)
}

// healthAlone spoils the health route, and leaves the calls as they are.
func healthAlone(answer func(*http.Request) int) func(*twins) {
	return func(tw *twins) {
		b := startBackend(tw.T)
		tw.Start(b.addr)
		tw.Send(traffic{})
		b.set(func(r *http.Request, isCheck bool) int {
			if !isCheck {
				return 0
			}
			return answer(r)
		})
		tw.WantWarning("checks are failing")
		tw.Wait(12 * time.Second)
	}
}

// everyWorkerTaken has checks and quick calls wait for long calls to end.
func everyWorkerTaken(tw *twins) {
	b := startBackend(tw.T)
	tw.Start(b.addr)
	free := time.Now().Add(18 * time.Second)
	tw.Change(func() { b.set(func(r *http.Request, _ bool) int { pause(r, time.Until(free)); return 0 }) })
	tw.Send(traffic{Every: 2 * time.Second, Deadline: time.Minute})
	tw.Wait(time.Until(free))
	tw.WantBackWithin(2 * time.Second)
	tw.Wait(4 * time.Second)
	tw.WantHealthy()
}

func failingCalls(tw *twins) {
	b := startBackend(tw.T)
	tw.Start(b.addr)
	tw.Change(func() {
		b.set(func(_ *http.Request, isCheck bool) int {
			if isCheck {
				return 0
			}
			return http.StatusServiceUnavailable
		})
	})
	tw.Send(traffic{})
	tw.WantWarning("status 503")
	tw.Wait(12 * time.Second)
	tw.Change(func() { b.set(nil) })
	tw.WantHealthy()
}

// silentFailover leaves the plain client's HTTP/2 connection taking requests that go nowhere.
func silentFailover(tw *twins) {
	tw.Start()
	tw.Inflict((*faultproxy.Proxy).FailOver)
	tw.Send(traffic{Deadline: time.Second, Uncompared: true, Count: 30})
	tw.Wait(15 * time.Second)
	tw.WantHealthy()
	for _, twin := range tw.All[1:] {
		err := twin.Do(conformance.Within(tw.T, conformance.Patience), func(ctx context.Context, client *http.Client) error {
			return ask("")(ctx, client, conformance.Request{Route: twin.Route})
		})
		if err != nil {
			twin.Failf("after the failover: %v", err)
		}
	}
}
