package properties

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// interesting are the states in which the properties have something to judge.
var interesting = []string{
	"Down behind a blocked log",
	"Recover",
	"Up in time after a fault",
	"a Close after a long call",
	"a Close that is stuck",
	"a Dial that succeeds too late",
	"a call admitted",
	"a call admitted after a first attempt",
	"a call refused by a full breaker",
	"a call refused by an open circuit",
	"a cancelled start",
	"a cancelled stop",
	"a cause on the admin port",
	"a client replaced",
	"a close in the order of After",
	"a consumer kept through Down",
	"a critical one Up after retries",
	"a first readiness that waits for a critical one",
	"a message cut off",
	"a message finished after the delay",
	"a request above MaxInFlight",
	"a request cut off",
	"a request during the drain delay",
	"a request finished after the delay",
	"a start despite a stuck optional one",
	"a start failed by Misconfigured",
	"a start failed by a hook",
	"a start failed by a timeout",
	"a start failed by one that went Down",
	"a start that runs out of time",
	"a start that waits for one to come back",
	"a stop behind a blocked log",
	"a stop during the start",
	"a warning for a consumer",
	"a warning on the admin port",
	"an Eager one served",
	"an OnStart hook that cleans up",
	"an OnStop hook that is stuck",
	"an OnStop hook that takes most of the stop",
	"an intake ended by a switch or a new client",
	"an old client closed after 30s",
	"an optional flush longer than an attempt",
	"an optional flush that fails the stop",
	"circuit closed to open",
	"circuit half-open to closed",
	"circuit half-open to open",
	"circuit open to half-open",
	"connecting to down",
	"connecting to off",
	"connecting to stopped",
	"connecting to up",
	"down to off",
	"down to stopped",
	"down to up",
	"fx.New failed by an Eager one",
	"fx.New failed by an invoke",
	"liveness OK",
	"liveness stalled",
	"not Up after a long fault",
	"off to connecting",
	"off to stopped",
	"readiness OK",
	"readiness draining",
	"readiness starting",
	"readiness unready",
	"ready with a critical one Down",
	"three attempts outstanding",
	"unready for FailsReadiness",
	"up to down",
	"up to off",
	"up to stopped",
}

// wantCoverage fails a full run whose generators miss one of them.
func wantCoverage(t *testing.T, schedules int, reached map[string]int) {
	var tally strings.Builder
	for _, state := range slices.Sorted(maps.Keys(reached)) {
		fmt.Fprintf(&tally, "\n%7d  %s", reached[state], state)
	}
	t.Logf("of %d schedules, these many reached each state:%s", schedules, &tally)
	for _, state := range interesting {
		if schedules >= fullSchedules && reached[state] == 0 {
			t.Errorf("no schedule reached %q", state)
		}
	}
}
