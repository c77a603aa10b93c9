package redisdep_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// Older versions of go-redis send UNWATCH even after a WATCH that has failed.
func TestARefusedWatchWaitsForNoServer(t *testing.T) {
	driver := redisdep.Driver("redis://127.0.0.1:1", func(o *redis.Options) {
		o.Dialer = func(context.Context, string, string) (net.Conn, error) {
			t.Error("a client that is Off has dialled")
			return nil, net.ErrClosed
		}
	})
	t.Setenv("READYFX_OFF", "cache")
	var client *redis.Client
	app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{DrainDelay: -1}),
		deps.Optional("cache", driver, deps.Guarded()), fx.Populate(&client))
	defer app.RequireStart().RequireStop()
	if err := client.Watch(t.Context(), func(*redis.Tx) error { return nil }, "stock"); !errors.Is(err, deps.ErrUnavailable) {
		t.Errorf("got %v, want a refusal", err)
	}
}
