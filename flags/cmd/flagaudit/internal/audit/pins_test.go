package audit_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/baseline"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
	"github.com/readyfx/readyfx/internal/long"
)

func TestFindingsAboutUnnamedPinsAreBounded(t *testing.T) {
	long.Test(t)
	const most = 50_000
	in := input(t, sites{call("true")}, one("true"), `{"value": true}`)
	for i := range most + 7 {
		in.Pins.Pins[strconv.Itoa(i)] = pinfile.Pin{Value: true}
	}
	result := check(t, in, false)
	if len(result.Findings) != most+1 {
		t.Errorf("got %d findings", len(result.Findings))
	}
	// What was not judged must not pass for accepted.
	left := baseline.Of(result.Findings).Apply(result).Findings
	if len(left) != 1 || !strings.Contains(left[0].Message, "7 more pins") {
		t.Errorf("after a baseline, %d findings are left", len(left))
	}
}

func TestAnUndecodedPinIsJudged(t *testing.T) {
	for production, want := range map[string]int{`{"b": [2.0], "a": 1}`: 0, `{"b": [3], "a": 1}`: 1} {
		in := input(t, sites{call("{}")}, one(production), `{"value": true}`)
		in.Pins.Pins["k"] = pinfile.Pin{Value: pinfile.Undecoded(`{"a":1,"b":[2]}`)}
		plan, err := audit.Repin(in, false)
		if got := check(t, in, true).Findings; err != nil || len(got) != want || plan.Count(audit.Changed) != want {
			t.Errorf("against %s: got %+v, and %+v, %v", production, got, plan.Steps, err)
		}
	}
}
