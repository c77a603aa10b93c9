package audit_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flagsmith"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func TestFindings(t *testing.T) {
	const on, off, static = `{"value": true}`, `{"value": false}`, `{"value": false, "static": true}`
	float := call("2")
	float.Type = flagvalue.Float
	nilObject := call("null")
	nilObject.Type = flagvalue.Object
	tests := []struct {
		name  string
		sites sites
		flag  *exports.Flag
		pin   string
		want  string // each finding's place and rule
		says  string
	}{
		{"equal", sites{call("true")}, one("true"), "", "", ""},
		{"differs", sites{call("false")}, one("true"), "", "a.go:1 fallback-differs", "its default false, but production serves true"},
		{"majority agrees", sites{call("1")}, mostly("1"), "", "", ""},
		{"majority differs", sites{call("1")}, mostly("2"), "", "a.go:1 fallback-differs", "2 to most users"},
		{"2 is 2.0", sites{float}, one("2.0"), "", "", ""},
		{"beyond 2^53", sites{call("9007199254740992")}, one("9007199254740993"), "", "a.go:1 fallback-differs", "9007199254740993"},
		{"objects in any order", sites{call(`{"a":1,"b":[2]}`)}, one(`{"b":[2.0],"a":1}`), "", "", ""},
		{"nil object", sites{nilObject}, one(`{}`), "", "a.go:1 fallback-differs", "default null"},
		{"pin mends", sites{call("false")}, one("true"), on, "", ""},
		{"pin is stale", sites{call("true")}, one("true"), off, "a.go:1 fallback-differs", "its pin false (pins.json:2)"},
		{"disabled", sites{call("true")}, disabled, "", "", ""},
		{"disabled, pin is the default", sites{call("true")}, disabled, on, "", ""},
		{"disabled, pin differs", sites{call("false")}, disabled, on, "a.go:1 fallback-differs", "hands back the call's default false"},
		{"mostly disabled, pin differs", sites{call("false")}, mostly("null"), on, "a.go:1 fallback-differs", "to most users"},
		{"flag type", sites{call(`"on"`)}, one("true"), "", "a.go:1 flag-type", "read as string, but production's flag is boolean (true)"},
		{"int call, float flag", sites{call("1")}, one("1.5"), "", "a.go:1 flag-type", "float (1.5)"},
		{"type from variants", sites{call("1")}, &exports.Flag{Outcome: exports.Caller(), Variants: []flagvalue.Value{"a"}}, "", "a.go:1 flag-type", `string ("a")`},
		{"by type", sites{call("true"), call(`"blue"`), call("1")}, byType, "", "a.go:3 flag-type", "boolean or string"},
		{"by type, one pinned", sites{call("false"), call(`"blue"`)}, byType, on, "", ""},
		{"by type, the other differs", sites{call("false"), call(`"red"`)}, byType, on, "a.go:2 fallback-differs", `its default "red"`},
		{"by type, pin serves no call", sites{call(`"blue"`)}, byType, on, "a.go:1 pin-type", "the boolean true"},
		{"by type, static", sites{call("true"), call(`"blue"`)}, byType, `{"value": true, "static": true}`, "a.go:2 pin-type", "the boolean true"},
		{"pin type", sites{call("true")}, one("true"), `{"value": "true"}`, "a.go:1 pin-type", `the string "true"`},
		{"pin type leaves the default", sites{call("false")}, one("true"), `{"value": 1, "static": true}`, "a.go:1 fallback-differs, a.go:1 pin-type", "its default false"},
		{"missing", sites{call("true")}, nil, "", "a.go:1 missing-key", "always gets its default true"},
		{"missing and pinned", sites{call("true")}, nil, off, "a.go:1 fallback-differs, a.go:1 missing-key", "gets its default true, and in an outage its pin false"},
		{"missing, pin is the default", sites{call("true")}, nil, on, "a.go:1 missing-key", ""},
		{"missing, static", sites{call("true")}, nil, static, "a.go:1 missing-key", "always gets its pin false"},
		{"missing, no default", sites{noDefault(flagvalue.Boolean)}, nil, on, "a.go:1 missing-key, a.go:1 unresolved", "an outage gives it its pin true"},
		{"missing, second fallback", sites{onError("true", "false")}, nil, on, "a.go:1 fallback-differs, a.go:1 missing-key", "but gets false"},
		{"flag type, pinned", sites{call("true")}, one("1"), off, "a.go:1 fallback-differs, a.go:1 flag-type", "in an outage its pin false"},
		{"second fallback differs", sites{onError("true", "false")}, one("true"), "", "a.go:1 fallback-differs", "false on an error (a.go:9), but production serves true"},
		{"skipped call differs", sites{withoutClient("true", "false")}, one("true"), "", "a.go:1 unresolved", "without a ready client it gets false (a.go:9)"},
		{"skipped call agrees", sites{withoutClient("true", "true")}, one("true"), "", "", ""},
		{"missing, skipped call", sites{withoutClient("true", "false")}, nil, on, "a.go:1 missing-key", "gets its default true"},
		{"second fallback agrees", sites{onError("true", "true")}, one("true"), "", "", ""},
		{"second fallback alone agrees", sites{onError("false", "true")}, one("true"), "", "a.go:1 fallback-differs", "its default false"},
		{"second fallback, pinned", sites{onError("true", "false")}, one("true"), on, "", ""},
		{"second fallback, disabled", sites{onError("true", "false")}, disabled, "", "a.go:1 fallback-differs", "hands back the call's default true"},
		{"second fallback unknown", sites{onError("true", "")}, one("true"), "", "a.go:1 unresolved", "it gives up"},
		{"no module", sites{noModule(call("false"))}, one("true"), on, "a.go:1 fallback-differs, pins.json:2 unused-pin", "its default false"},
		{"vendor", sites{vendor(call("false"), callsites.ReadsType), call("false")}, one("true"), on, "a.go:1 fallback-differs", "its default false"},
		{"vendor, any type", sites{vendor(call("[]"), callsites.ReadsAnyType)}, one("1"), "", "a.go:1 fallback-differs", "serves 1"},
		{"mixed", sites{call("1"), call("2"), call("3")}, disabled, "", "a.go:2 mixed-defaults", "2 here, 1 at a.go:1"},
		{"mixed but pinned", sites{call("true"), call("false")}, one("true"), on, "", ""},
		{"tie", sites{call("true")}, tie, on, "a.go:1 unknown-majority", "a tie"},
		{"static agrees", sites{call("true")}, one("false"), static, "", ""},
		{"static differs", sites{call("true"), call("false")}, one("true"), static, "pins.json:2 static-differs", "is false, but production serves true; a.go:1 uses it"},
		{"static, disabled", sites{call("false"), call("true")}, disabled, static, "pins.json:2 static-differs", "default true; a.go:2"},
		{"static is the default", sites{call("false")}, disabled, static, "", ""},
		{"static, tie", sites{call("true")}, tie, static, "", ""},
		{"no default", sites{noDefault(flagvalue.Boolean)}, one("true"), "", "a.go:1 unresolved", "from a field"},
		{"no default, pinned", sites{noDefault(flagvalue.Boolean)}, one("true"), on, "", ""},
		{"no default, stale pin", sites{noDefault(flagvalue.Boolean)}, one("true"), off, "a.go:1 fallback-differs", "its pin false"},
		{"no default, disabled", sites{noDefault(flagvalue.Boolean)}, disabled, "", "", ""},
		{"no default, disabled, pinned", sites{noDefault(flagvalue.Boolean)}, disabled, on, "a.go:1 unresolved", "hands back"},
		{"no type", sites{noDefault("")}, one("true"), off, "a.go:1 unresolved, pins.json:2 stale-pin", `unresolved site of "k"`},
		{"ignored", sites{ignored(call("1"))}, one("true"), off, "", ""},
		{"unused", nil, one("true"), off, "pins.json:2 unused-pin", "no audited code uses"},
		{"dynamic", sites{dynamic()}, one("true"), on, "a.go:1 unresolved, pins.json:2 unused-pin", "a dynamic site such as a.go:1 may use it"},
		{"dynamic, ignored", sites{ignored(dynamic())}, one("true"), on, "", ""},
		{"dynamic, stale pin", sites{ignored(dynamic())}, one("true"), off, "pins.json:2 stale-pin", "a.go:1 may use it"},
		{"dynamic, flag killed", sites{ignored(dynamic())}, disabled, on, "pins.json:2 stale-pin", "hands back"},
		{"dynamic, flag deleted", sites{ignored(dynamic())}, nil, on, "pins.json:2 missing-key", "in an outage its pin true"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in := input(t, tt.sites, tt.flag, tt.pin)
			result := check(t, in, false)
			var found []string
			var messages string
			for _, f := range result.Findings {
				found = append(found, fmt.Sprint(f.Location, " ", f.Rule.ID))
				messages += f.Message + "\n"
				if f.Remedy == "" || f.Level != f.Rule.Level {
					t.Errorf("%s has the level %q and the remedy %q", f.Rule.ID, f.Level, f.Remedy)
				}
			}
			if got := strings.Join(found, ", "); got != tt.want || !strings.Contains(messages, tt.says) {
				t.Errorf("found %q, want %q saying %q:\n%s", got, tt.want, tt.says, messages)
			}
			if result.Changing != strings.Count(tt.want, "fallback-differs") || result.Unresolved != strings.Count(tt.want, "unresolved") {
				t.Errorf("%d changing and %d unresolved", result.Changing, result.Unresolved)
			}
			if strict := check(t, in, true); strict.Count(audit.Error) != len(found) {
				t.Errorf("strict gave %d errors for %d findings", strict.Count(audit.Error), len(found))
			}
		})
	}
}

func TestCountsAreOfFlagsAndCalls(t *testing.T) {
	hidden := ignored(call("true"))
	hidden.Key = "hidden"
	text := dynamic()
	text.Type = flagvalue.String
	in := input(t, sites{call("false"), call("false"), hidden, dynamic(), text}, one("true"), "")
	in.Sites[4].Line = in.Sites[3].Line // one call, two types
	got := check(t, in, false)
	if got.Flags != 2 || got.Changing != 1 || got.Unresolved != 1 || len(got.Findings) != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyUnpinnedKeysOfferTheirLiteral(t *testing.T) {
	site := call("false")
	site.Literal = &callsites.Literal{}
	for _, pin := range []string{"", `{"value": false}`, `{"value": 1}`} {
		finding := check(t, input(t, sites{site}, one("true"), pin), false).Findings[0]
		if offered := finding.Literal != nil; offered != (pin == "") || offered != strings.Contains(finding.Remedy, "--fix") {
			t.Errorf("with the pin %q: %+v", pin, finding)
		}
	}
}

func TestRefusals(t *testing.T) {
	if _, err := audit.Check(audit.Input{Production: exports.Flags{"k": *disabled}}, false); !errors.Is(err, audit.ErrNoSites) {
		t.Errorf("no sites: %v", err)
	}
	for want, flags := range map[string]exports.Flags{
		"export holds no flags":                         nil,
		"export has 1 flag and none of the code's keys": {"other": *disabled},
	} {
		in := audit.Input{Source: "export", Sites: sites{call("1"), dynamic()}, Production: flags}
		_, checkErr := audit.Check(in, false)
		_, pinErr := audit.Repin(in, true)
		for _, err := range []error{checkErr, pinErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	onlyDynamic := audit.Input{Sites: sites{dynamic()}, Production: exports.Flags{"k": *disabled}}
	if got := check(t, onlyDynamic, false); got.Unresolved != 1 {
		t.Errorf("with dynamic keys alone: %+v", got)
	}
}

func TestPinLinesInAnyEncoding(t *testing.T) {
	const file = "{\"flags\": {\n\"a\": {\"value\": {\"k\": 1,\n\"flags\": {}}},\n\n\"\\u006b\": {\"value\": 1}},\n\"version\": 1}"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), wide} {
		in := input(t, nil, nil, "")
		if in.Pins, err = audit.ParsePins("p", []byte(text)); err != nil {
			t.Fatal(err)
		}
		if got := check(t, in, false).Findings; len(got) != 2 || got[0].Line != 2 || got[1].Line != 5 {
			t.Errorf("%q: %+v", text, got)
		}
	}
}

func TestRemediesOfferAPinOnlyWhereItHelps(t *testing.T) {
	for want, in := range map[string]audit.Input{
		"use a string call, since no pin can give this value to this one, or change the default to production's value": input(t, sites{call("[1]")}, textPayload, ""),
		"change the default to production's value, since the key's pin serves its calls of another type":               input(t, sites{call("true"), call(`"red"`)}, byType, `{"value": true}`),
	} {
		if got := check(t, in, true).Findings; len(got) != 1 || got[0].Remedy != want {
			t.Errorf("got %+v, want the remedy %q", got, want)
		}
	}
}

func TestAFlagsmithSwitchWithoutAValueNamesTheOption(t *testing.T) {
	const export = `[{"feature":{"name":"k"},"enabled":true,"feature_state_value":null}]`
	flags, err := readertest.Read(t, flagsmith.Format, export, exports.Options{})
	if err != nil {
		t.Fatal(err)
	}
	flag := flags["k"]
	got := check(t, input(t, sites{call("false")}, &flag, ""), false).Findings
	if len(got) != 1 || got[0].Rule != audit.FlagType ||
		!strings.Contains(got[0].Message, "without a value") || !strings.Contains(got[0].Remedy, "--flagsmith-enabled") {
		t.Errorf("got %+v", got)
	}
}

func TestEachFlagIsCountedOnceByItsWorstEffect(t *testing.T) {
	for name, tt := range map[string]struct {
		sites sites
		flag  *exports.Flag
		pin   string
		want  [3]int // changing, targeted, unknown
	}{
		"one value":          {sites{call("true")}, one("true"), "", [3]int{}},
		"targeted":           {sites{call("true"), call("true")}, mostly("true"), "", [3]int{0, 1, 0}},
		"targeted, pinned":   {sites{call("false")}, mostly("true"), `{"value": true}`, [3]int{0, 1, 0}},
		"targeted, static":   {sites{call("true")}, mostly("true"), `{"value": true, "static": true}`, [3]int{}},
		"only targeted, on":  {sites{call("false")}, mostly("null"), "", [3]int{0, 1, 0}},
		"most users change":  {sites{call("false"), noDefault(flagvalue.Boolean)}, mostly("true"), "", [3]int{1, 0, 0}},
		"unknown majority":   {sites{call("true")}, tie, "", [3]int{0, 0, 1}},
		"unresolved default": {sites{noDefault(flagvalue.Boolean)}, mostly("true"), "", [3]int{0, 0, 1}},
	} {
		r := check(t, input(t, tt.sites, tt.flag, tt.pin), false)
		if got := [3]int{r.Changing, r.Targeted, r.Unknown}; got != tt.want || r.Flags != 2 {
			t.Errorf("%s: got %v of %d, want %v of 2", name, got, r.Flags, tt.want)
		}
	}
}

func TestFlagsmithsOwnCallsReadTheSwitchAndTheValueApart(t *testing.T) {
	const export = `[{"feature":{"name":"k"},"enabled":false,"feature_state_value":"blue"}]`
	flags, err := readertest.Read(t, flagsmith.Format, export, exports.Options{})
	if err != nil {
		t.Fatal(err)
	}
	flag, anyValue := flags["k"], vendor(call("[]"), callsites.ReadsAnyType)
	got := check(t, input(t, sites{vendor(call("false"), callsites.ReadsSwitch), anyValue}, &flag, ""), false).Findings
	if len(got) != 1 || !strings.Contains(got[0].Message, `serves "blue"`) || !strings.Contains(got[0].Remedy, "pins do not serve") {
		t.Errorf("got %+v", got)
	}
}
