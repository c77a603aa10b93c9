package properties

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/deps"
)

func get(ctx context.Context, handler http.Handler, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	request := &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path}, ProtoMajor: 1, ProtoMinor: 1}
	handler.ServeHTTP(response, request.WithContext(ctx))
	return response
}

// look lets everything come to rest, and judges the probes and the states.
func (w *world) look() {
	w.settle()
	began := time.Now()
	statuses := w.statuses()
	synctest.Wait() // reading a circuit may half-open it
	live, ready := get(context.Background(), w.routes, "/livez"), get(context.Background(), w.routes, "/readyz")

	w.mu.Lock()
	defer w.mu.Unlock()
	w.want(time.Now().Equal(began), "probes and status take %v", time.Since(began))
	w.wantProbe("liveness", live, w.liveness())
	w.wantProbe("readiness", ready, w.readiness(statuses)...)
	// Only the rollback of a failed fx.New may say "draining" before there is an application.
	w.drainingInNew = w.drainingInNew || w.built.IsZero() && ready.Body.String() == "draining"
	w.want(!w.drainingInNew || w.built.IsZero(), `readiness said "draining" during an fx.New that succeeded`)
	w.sawReady = w.sawReady || ready.Code == http.StatusOK
	for i, s := range w.servers {
		if s.handle != nil {
			s.wantState(statuses[i])
			s.wantConsumers(statuses[i])
			w.reachIf(statuses[i].State == deps.Down && w.log.blocked() && statuses[i].Since.After(w.log.stalledAt()), "Down behind a blocked log")
			w.reachIf(statuses[i].State == deps.Down && s.Critical && ready.Code == http.StatusOK, "ready with a critical one Down")
			w.reachIf(statuses[i].State == deps.Down && s.FailsReadiness && w.serving(), "unready for FailsReadiness")
		}
	}
}

func (w *world) liveness() string {
	if w.serving() && w.heartbeat != nil && time.Since(latest(w.lastBeat, w.startEnded)) >= heartbeatWithin {
		return "stalled"
	}
	return "OK"
}

func (w *world) readiness(statuses []deps.Status) []string {
	switch {
	case !w.served():
		return []string{"starting", "draining"} // judgeStart holds it to when
	case !w.serving():
		return []string{"draining"}
	case w.holds > 0:
		return []string{"unready"}
	}
	for i, s := range w.servers {
		if s.FailsReadiness && statuses[i].State == deps.Down {
			return []string{"unready"}
		}
	}
	for i, s := range w.servers {
		if !s.Critical || s.Off || statuses[i].State == deps.Up || w.sawReady {
			continue
		}
		if w.log.stalledAt().IsZero() {
			w.reach("a first readiness that waits for a critical one")
			return []string{"unready"}
		}
		return []string{"unready", "OK"} // the log may have held up the look that would tell
	}
	return []string{"OK"}
}

func (w *world) wantProbe(name string, response *httptest.ResponseRecorder, words ...string) {
	word := response.Body.String()
	w.reach(name + " " + word)
	w.want(slices.Contains(words, word), "%s says %q, want %q", name, word, words)
	w.want((word == "OK") == (response.Code == http.StatusOK), "%s says %q with status %d", name, word, response.Code)
	w.want(response.Header().Get("X-App-Revision") == revision, "%s lacks the revision", name)
}

// scrape wants each dependency's state in the metrics, and its cause in the status.
func (w *world) scrape() {
	w.look()
	var admin http.Handler
	if w.locked(func() { admin = w.admin }); admin == nil {
		return
	}
	status, metrics := get(context.Background(), admin, "/status").Body.String(), get(context.Background(), admin, "/metrics").Body.String()
	statuses := w.registry.Snapshot()
	w.locked(func() {
		w.want(!strings.Contains(status+metrics, secret), "the admin port shows the secret")
		for _, now := range statuses {
			series := fmt.Sprintf(`name=%q,severity=%q,state="%v"} 1`, now.Name, now.Severity, now.State)
			w.want(strings.Contains(metrics, series), "the metrics lack %s", series)
			series = fmt.Sprintf("readyfx_dependency_warning{class=%q,name=%q,severity=%q} 1", class(now), now.Name, now.Severity)
			w.want(strings.Contains(metrics, series) == (now.Warning != nil), "the metrics disagree with the warning of %s: %v", now.Name, now.Warning)
			w.reachIf(now.Warning != nil, "a warning on the admin port")
			if now.State == deps.Down && strings.Contains(now.Err.Error(), complaint) {
				w.want(strings.Contains(status, complaint), "the status lacks the cause of %s", now.Name)
				w.reach("a cause on the admin port")
			}
		}
	})
}

func class(s deps.Status) string {
	if s.Critical {
		return "critical"
	}
	return "optional"
}

type request struct {
	takes           time.Duration
	admitted, ended time.Time
	cutOff          bool
}

type requestKey struct{}

func (w *world) handle(_ http.ResponseWriter, r *http.Request) {
	record := r.Context().Value(requestKey{}).(*request)
	w.locked(func() { record.admitted, w.requests = time.Now(), append(w.requests, record) })
	select {
	case <-time.After(record.takes):
	case <-r.Context().Done():
	case <-w.over:
	}
	cutOff := r.Context().Err() != nil
	w.locked(func() { record.ended, record.cutOff = time.Now(), cutOff })
}

func (w *world) sendRequest(takes time.Duration) {
	w.settle()
	var served, draining, owed, full bool
	w.locked(func() {
		running := 0
		for _, r := range w.requests {
			if r.ended.IsZero() {
				running++
			}
		}
		served, draining, full = w.served(), !w.stopBegan.IsZero(), w.MaxInFlight > 0 && running >= w.MaxInFlight
		owed = w.serving() || (served && time.Now().Before(w.endOfDelay()))
		w.reachIf(served && full, "a request above MaxInFlight")
		w.reachIf(owed && draining, "a request during the drain delay")
	})
	w.spawn(func() {
		response := get(context.WithValue(context.Background(), requestKey{}, &request{takes: takes}), w.routes, "/")
		w.locked(func() {
			switch {
			case !served || full:
				w.want(response.Code == http.StatusServiceUnavailable && response.Header().Get("Retry-After") != "",
					"a request that should be refused gets %d", response.Code)
			case owed:
				w.want(response.Code == http.StatusOK, "a request gets %d %s", response.Code, response.Body)
				w.want(draining == (response.Header().Get("Connection") == "close"), "a request is told to close: %v", !draining)
			}
		})
	})
	synctest.Wait()
}
