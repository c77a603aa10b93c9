//go:build unix

package main

import (
	"testing"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/examples/internal/stage"
)

func TestMain(m *testing.M) { program.Main(m, main) }

func TestStartsWithoutRedisAndUsesItLater(t *testing.T) {
	servers := program.Servers(t)
	program.Must(t, servers.Redis.Set(stage.Cut))
	p := program.Start(t, []string{"REDIS_URL=" + servers.Redis.URL()})
	p.Await("/readyz", "200 OK")
	p.Want("/visit", "200 welcome")

	program.Must(t, servers.Redis.Set(stage.Healthy))
	p.Await("/visit", "200 welcome, visitor 1")

	p.Terminate()
	p.Await("/readyz", "503 draining")
	p.SkipDrainDelay()
	p.WantExit(0) // The library's hook has closed the client before the driver does.
}
