//go:build unix

package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/examples/adopting/internal/program"
)

func TestMain(m *testing.M) { program.Main(m, main) }

func TestEveryLineGoesThroughZapAndSyncComesLast(t *testing.T) {
	p := program.Start(t, []string{"REDIS_URL=" + program.Servers(t).Redis.URL()})
	p.Await("/readyz", "200 OK")
	p.Terminate()
	p.Await("/readyz", "503 draining")
	p.SkipDrainDelay()
	p.WantExit(0)

	type entry struct{ Logger, Msg, Callee string }
	want := []entry{
		{Logger: "readyfx", Msg: "dependency is up"},
		{Logger: "fx", Msg: "started"},
		{Msg: "goodbye"},
		{Logger: "readyfx", Msg: "dependency is stopped"},
		{Logger: "readyfx", Msg: "service has stopped"},
		{Logger: "fx", Msg: "OnStop hook executing", Callee: ".newZap."},
	}
	var log []entry
	for line := range strings.Lines(p.Log()) {
		var e entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("a line is not zap's: %s", line)
		}
		log = append(log, e)
	}
	for _, w := range want {
		i := slices.IndexFunc(log, func(e entry) bool {
			return e.Logger == w.Logger && e.Msg == w.Msg && strings.Contains(e.Callee, w.Callee)
		})
		if i < 0 {
			t.Fatalf("%+v is missing, or out of order", w)
		}
		log = log[i+1:]
	}
	if i := slices.IndexFunc(log, func(e entry) bool { return e.Logger != "fx" }); i >= 0 {
		t.Errorf("%+v comes after Sync", log[i])
	}
}
