//go:build unix

package main

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
	"github.com/readyfx/readyfx/examples/internal/stage"
)

func TestMain(m *testing.M) { program.Main(m, main) }

func TestCommand(t *testing.T) {
	t.Parallel()
	stock, sessions := program.Servers(t), program.Servers(t)
	program.Must(t, stock.RedisServer.Set("stock:bolts", "40"))
	// The command would fail if it waited for the sessions, or listened.
	program.Must(t, sessions.Redis.Set(stage.Silent))
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	program.Must(t, err)
	defer taken.Close()

	for name, test := range map[string]struct {
		stockURL, args string
		code           int
		stdout, stderr string
	}{
		"success":       {stock.Redis.URL(), "stock bolts", 0, "40\n", ""},
		"unknown item":  {stock.Redis.URL(), "stock nuts", 1, "", `"nuts": no such item`},
		"no address":    {"", "stock bolts", 1, "", `critical dependency "stock"`},
		"no subcommand": {stock.Redis.URL(), "", 2, "", "usage:"},
	} {
		t.Run(name, func(t *testing.T) {
			env := []string{"STOCK_URL=" + test.stockURL, "SESSIONS_URL=" + sessions.Redis.URL(), "ADDR=" + taken.Addr().String()}
			p := program.Start(t, env, strings.Fields(test.args)...)
			p.WantExit(test.code)
			if stdout, err := io.ReadAll(p.Stdout); string(stdout) != test.stdout {
				t.Errorf("output: got %q (error: %v), want %q", stdout, err, test.stdout)
			}
			if log := p.Log(); !strings.Contains(log, test.stderr) || (test.stderr == "") != (log == "") {
				t.Errorf("errors: got %q, want %q", log, test.stderr)
			}
		})
	}
}

func TestServerUsesTheWholeGraph(t *testing.T) {
	t.Parallel()
	stock, sessions := program.Servers(t), program.Servers(t)
	program.Must(t, stock.RedisServer.Set("stock:bolts", "40"))
	program.Must(t, sessions.Redis.Set(stage.Cut))
	p := program.Start(t, []string{"STOCK_URL=" + stock.Redis.URL(), "SESSIONS_URL=" + sessions.Redis.URL()}, "serve")
	p.AwaitLog("dependency is down dependency=sessions")
	p.Want("/readyz", "503 starting")
	program.Must(t, sessions.Redis.Set(stage.Healthy))
	p.Await("/stock/bolts", "200 40")
}
