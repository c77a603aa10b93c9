//go:build unix

package main

import (
	"net"
	"testing"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/examples/internal/stage"
)

func TestMain(m *testing.M) { program.Main(m, main) }

func TestProbesAndDrainOnItsOwnServer(t *testing.T) {
	t.Parallel()
	servers := program.Servers(t)
	program.Must(t, servers.Redis.Set(stage.Cut))
	p := program.Start(t, []string{"REDIS_URL=" + servers.Redis.URL(), "NATS_URL=" + servers.NATS.URL()})
	p.AwaitLog("*nats.Conn from ")
	p.AwaitLog("dependency is down dependency=redis")

	program.Must(t, servers.Redis.Set(stage.Healthy))
	p.Await("/ready", "200 OK")
	p.Want("/visit", "200 visitor 1")

	p.Terminate()
	p.Await("/ready", "503 draining")
	p.Want("/healthz", "200 OK")
	p.Want("/visit", "200 visitor 2")
	p.SkipDrainDelay()
	p.WantExit(0)
}

func TestAServerThatCannotListenEndsTheProgram(t *testing.T) {
	t.Parallel()
	servers := program.Servers(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	program.Must(t, err)
	defer taken.Close()
	p := program.Start(t, []string{"REDIS_URL=" + servers.Redis.URL(), "NATS_URL=" + servers.NATS.URL(), "ADDR=" + taken.Addr().String()})
	p.WantExit(1)
	p.AwaitLog("address already in use")
}
