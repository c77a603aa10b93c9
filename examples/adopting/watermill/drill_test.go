//go:build unix

package main

import (
	"testing"
	"time"

	"github.com/readyfx/readyfx/examples/adopting/internal/queuetest"
	"github.com/readyfx/readyfx/internal/long"
	"github.com/readyfx/readyfx/lifecycle/drill"
)

func TestDrill(t *testing.T) {
	long.Test(t) // The short run drills the plain worker.
	servers := queuetest.Start(t)
	t.Setenv("NATS_URL", servers.NATS.URL())
	t.Setenv("REDIS_URL", servers.Redis.URL())
	// If a heartbeat outlived its loop, the drill would sit out this limit.
	defer func(usual time.Duration) { *stallAfter = usual }(*stallAfter)
	*stallAfter = 2 * time.Second
	drill.Run(t, app)
}
