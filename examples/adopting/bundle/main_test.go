//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/examples/internal/stage"
)

func TestMain(m *testing.M) { program.Main(m, main) }

func TestTheBundleAppliesAndYieldsToTheService(t *testing.T) {
	servers := program.Servers(t)
	program.Must(t, servers.NATS.Set(stage.Silent))
	p := program.Start(t, []string{"NATS_URL=" + servers.NATS.URL()})
	p.Await("/-/ready", "200 OK")
	p.Want("/-/live", "200 OK")
	p.Want("/", "200 hello")
	program.Must(t, servers.NATS.Set(stage.Healthy))
	p.AwaitLog(`"msg":"dependency is up","service":"greeter","dependency":"audit"`)

	p.Terminate()
	// The service's delay, which fits only the bundle's stop timeout.
	p.AwaitLog(fmt.Sprintf(`"delay":%d`, 15*time.Second))
	p.SkipDrainDelay()
	p.WantExit(0)
	for line := range strings.Lines(p.Log()) {
		if !strings.Contains(line, `"service":"greeter"`) {
			t.Errorf("a line is not from the bundle's logger: %s", line)
		}
	}
}
