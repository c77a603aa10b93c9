//go:build long

package soak

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/admin"
)

// service is the application under test, with the clients that keep it busy.
type service struct {
	t        *testing.T
	registry *deps.Registry
	client   *http.Client
	answered map[string]*atomic.Int64 // requests that got a 200, by backend

	requests, recoveries atomic.Int64
}

func startService(t *testing.T, backends []backend) *service {
	s := &service{t: t, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * len(backends)}}, answered: map[string]*atomic.Int64{}}
	var (
		running *lifecycle.Service
		port    *admin.Handler
	)
	options := []fx.Option{
		fx.NopLogger, fx.Supply(slog.New(slog.NewTextHandler(io.Discard, nil))),
		lifecycle.Module(lifecycle.Config{Addr: "127.0.0.1:0", DrainDelay: -1}), admin.Module(admin.Config{Addr: "127.0.0.1:0"}),
		fx.Provide(http.NewServeMux), lifecycle.Serve[*http.ServeMux](), fx.Populate(&s.registry, &running, &port),
	}
	for _, b := range backends {
		options = append(options, b.wiring)
		s.answered[b.name] = new(atomic.Int64)
	}
	app := fx.New(options...)
	conformance.Must(t, app.Start(conformance.Within(t, conformance.Patience)))
	s.countRecoveries()

	var traffic sync.WaitGroup
	t.Cleanup(func() {
		traffic.Wait()
		s.client.CloseIdleConnections()
		conformance.Must(t, app.Stop(conformance.Within(t, conformance.Patience)))
	})
	url := "http://" + running.Addr().String()
	for _, b := range backends {
		traffic.Go(func() {
			s.poll(url+"/"+b.name, 50*time.Millisecond, func(status int) {
				s.requests.Add(1)
				if status == http.StatusOK {
					s.answered[b.name].Add(1)
				}
			})
		})
	}
	for _, always := range []string{url + "/livez", url + "/readyz", "http://" + port.Addr().String() + "/metrics"} {
		traffic.Go(func() {
			s.poll(always, 250*time.Millisecond, func(status int) {
				if status != http.StatusOK {
					t.Errorf("%s answered %d", always, status)
				}
			})
		})
	}
	return s
}

// poll asks for url until the test ends.
func (s *service) poll(url string, every time.Duration, answered func(status int)) {
	for tick := time.Tick(every); s.t.Context().Err() == nil; <-tick {
		status, err := s.get(url)
		if err != nil {
			s.t.Errorf("the service did not answer: %v", err)
			return
		}
		answered(status)
	}
}

func (s *service) get(url string) (status int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), conformance.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

func (s *service) countRecoveries() {
	away := map[string]bool{}
	s.registry.Subscribe(func(status deps.Status) {
		switch {
		case status.State == deps.Down, status.State == deps.Off:
			away[status.Name] = true
		case status.State == deps.Up && away[status.Name]:
			away[status.Name] = false
			s.recoveries.Add(1)
		}
	})
}

// awaitHealth waits until every route has answered anew.
func (s *service) awaitHealth() {
	before := map[string]int64{}
	for name, count := range s.answered {
		before[name] = count.Load()
	}
	for name, count := range s.answered {
		conformance.Eventually(s.t, "the route of "+name+" to answer", func() bool { return count.Load() > before[name] })
	}
}
