// Package testhooks is what package drill puts in the graph, and the library's
// modules read from it. In production the graph holds none of it.
package testhooks

import (
	"context"
	"errors"
	"log/slog"

	"github.com/readyfx/readyfx/internal/watch"
)

// ErrBroken is why a dependency that a test has broken is Down.
var ErrBroken = watch.Unfit(errors.New("broken by the test"))

// TestHooks lets a drill follow one application. An application whose graph has
// them listens on free ports, and has no drain delay.
type TestHooks interface {
	// SetRegistry is called as soon as there is a registry, since fx.New may fail later.
	SetRegistry(*watch.Registry)
	// RunHook calls an OnStart hook.
	RunHook(ctx context.Context, name string, hook func(context.Context) error) error
	// ServesTLS is called if the listener serves TLS.
	ServesTLS()
	// Log takes the place of the application's logger, for the library's lines.
	Log() *slog.Logger
}

// ListenAddr returns the address on which to open a port that is configured as
// addr. Unless hooks is nil, that is a free one on loopback.
func ListenAddr(hooks TestHooks, port Port, addr string) string {
	if hooks == nil || addr == "" {
		return addr
	}
	if inspector, ok := hooks.(Inspector); ok {
		inspector.SetAddr(port, addr)
	}
	return "127.0.0.1:0"
}
