package audit_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

func TestRepin(t *testing.T) {
	const on, off, static = `{"value": true}`, `{"value": false}`, `{"value": false, "static": true, "reason": "r"}`
	boolean := sites{call("false")}
	tests := []struct {
		name          string
		sites         sites
		flag          *exports.Flag
		all           bool
		before, after string
		says          string
	}{
		{"new", boolean, one("true"), false, "", on, "added true"},
		{"same", boolean, one("true"), false, on, on, ""},
		{"majority", boolean, mostly("true"), false, off, on, "changed false -> true"},
		{"reason stays", boolean, one("true"), false, `{"value": false, "reason": "r"}`, `{"value": true, "reason": "r"}`, "changed"},
		{"exact", sites{call("1")}, one("9007199254740993"), false, `{"value": 9007199254740992}`, `{"value": 9007199254740993}`, "changed"},
		{"static", boolean, one("true"), false, static, static, "kept false (it is static, though production serves true)"},
		{"static and unused", nil, nil, false, static, static, ""},
		{"killed", boolean, disabled, false, `{"value": true, "reason": "r"}`, "", `caller's default; its reason was "r"`},
		{"mostly killed", boolean, mostly("null"), true, on, "", "dropped"},
		{"killed, never pinned", boolean, disabled, false, "", "", ""},
		{"tie", boolean, tie, false, on, on, "kept true (what most users get is unknown: a tie)"},
		{"tie, never pinned", boolean, tie, false, "", "", "skipped"},
		{"deleted but used", boolean, nil, false, on, "", "an outage would bring it back"},
		{"deleted, never pinned", boolean, nil, false, "", "", "skipped production has no such flag"},
		{"vendor", sites{vendor(call("false"), callsites.ReadsType)}, one("true"), false, "", "", "skipped pins do not serve calls of the Acme SDK"},
		{"no module yet", sites{noModule(call("false"))}, one("true"), false, "", on, "added"},
		{"wrong type", boolean, one("1"), false, on, on, "another type"},
		{"unused", nil, one("true"), false, on, "", "nothing uses it"},
		{"unused, all", nil, one("true"), true, "", on, "added"},
		{"deleted, all", nil, nil, true, on, "", "dropped"},
		{"ignored", sites{ignored(call("false"))}, one("true"), false, off, on, "changed"},
		{"dynamic", sites{dynamic()}, one("true"), false, on, on, "a dynamic site may use it"},
		{"dynamic, never pinned", sites{dynamic()}, one("true"), false, "", "", ""},
		{"dynamic, stale", sites{ignored(dynamic())}, one("true"), false, off, on, "changed"},
		{"dynamic, deleted", sites{dynamic()}, nil, true, on, "", "an outage would bring it back"},
		{"the sites' type", sites{call("true"), call(`""`), call(`""`)}, byType, false, "", `{"value": "blue"}`, "added"},
		{"the type with a value", sites{call("false"), call(`""`), call(`""`)}, noVariant, false, "", on, "added"},
		{"the dynamic type with a value", sites{{Type: "string"}, dynamic()}, noVariant, true, "", on, "added"},
		{"text for an object call", sites{call("[]")}, textPayload, false, "", "", `skipped production gives its calls the string "[1]"`},
		{"text for most calls", sites{call("[]"), call("[]"), call("false")}, textPayload, false, "", on, "added"},
		{"the pin's type", nil, byType, true, `{"value": "red"}`, `{"value": "blue"}`, "changed"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in := input(t, tt.sites, tt.flag, tt.before)
			plan, err := audit.Repin(in, tt.all)
			if err != nil {
				t.Fatal(err)
			}
			if want := input(t, nil, nil, tt.after).Pins.Pins; len(plan.Pins) != len(want) || !reflect.DeepEqual(plan.Pins["k"], want["k"]) {
				t.Errorf("got the pins %v, want %v", plan.Pins, want)
			}
			said := ""
			for _, step := range plan.Steps {
				said += string(step.Action) + " " + step.Detail
			}
			if !strings.Contains(said, tt.says) || tt.says == "" && said != "" || plan.Changes() != (tt.before != tt.after) {
				t.Errorf("said %q, want %q; changes: %t", said, tt.says, plan.Changes())
			}
			in.Pins.Pins = plan.Pins
			if again, err := audit.Repin(in, tt.all); err != nil || again.Changes() {
				t.Errorf("a second run gave %v, %v", again.Steps, err)
			}
		})
	}
}

func TestPinningEveryFlagPassesStrictWithAnIgnoredDynamicSite(t *testing.T) {
	in := input(t, sites{ignored(dynamic()), call("false")}, one("true"), "")
	for key, flag := range map[string]*exports.Flag{"a": one("1"), "b": mostly(`"x"`), "c": disabled, "d": tie, "e": byType} {
		in.Production[key] = *flag
	}
	plan, err := audit.Repin(in, true)
	if err != nil {
		t.Fatal(err)
	}
	in.Pins.Pins = plan.Pins
	if got := check(t, in, true).Findings; len(got) != 0 || len(plan.Pins) != 4 {
		t.Errorf("the pins %v gave %+v", plan.Pins, got)
	}
}
