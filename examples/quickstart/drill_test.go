package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

func TestDrill(t *testing.T) {
	t.Setenv("REDIS_URL", "redis://"+miniredis.RunT(t).Addr())
	t.Setenv("NATS_URL", "")
	drill.Run(t, app)
}

func TestManifest(t *testing.T) {
	t.Setenv("REDIS_URL", "redis://redis:6379") // The manifest lacks it. Nothing is dialled.
	drill.Manifest(t, app, []string{"../deploy/kubernetes.yaml"})
}

func TestAVisitNeedsRedisButNotEvents(t *testing.T) {
	t.Setenv("NATS_URL", "")
	store := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr()})
	defer store.Close()

	var handler http.HandlerFunc
	var registry *deps.Registry
	service := fxtest.New(t, app(), drill.Stub("redis", store), fx.Populate(&handler, &registry),
		fx.Replace(lifecycle.Config{Addr: "127.0.0.1:0", DrainDelay: -1}), fx.Supply(slog.New(slog.DiscardHandler)))
	defer service.RequireStart().RequireStop()

	drill.Break(t, registry, "events")
	response := httptest.NewRecorder()
	handler(response, httptest.NewRequest(http.MethodGet, "/", nil))
	if got := response.Body.String(); got != "Welcome, visitor 1\n" {
		t.Errorf("got %q, want the pinned greeting and a count of 1", got)
	}

	drill.Break(t, registry, "redis")
	response = httptest.NewRecorder()
	handler(response, httptest.NewRequest(http.MethodGet, "/", nil))
	if response.Code != http.StatusServiceUnavailable || response.Header().Get("Retry-After") == "" {
		t.Errorf("got %d with %v, want a 503 with Retry-After", response.Code, response.Header())
	}
}
