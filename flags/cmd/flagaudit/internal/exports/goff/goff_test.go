package goff_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/goff"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

var reader = readertest.Reader{Format: goff.Format}

func TestRecognisesItsOwnSamplesAlone(t *testing.T) { reader.CheckSamples(t) }

var opts = exports.Options{Now: time.Date(2030, 1, 11, 0, 0, 0, 0, time.UTC)}

func fixture(fields string) string {
	return "f: {variations: {a: A, b: B, c: C, a2: A}, " + fields + "}"
}

func ramp(initial, end string) string {
	return "progressiveRollout: {initial: {variation: a, " + initial + "}, end: {variation: b, " + end + "}}"
}

const (
	servesA = "defaultRule: {variation: a}, "
	past    = "date: 2030-01-01T00:00:00Z"
	lately  = "date: 2030-01-05T00:00:00Z"
	future  = "date: 2030-01-21T00:00:00Z"
)

var rules = []struct{ name, fields, want string }{
	{"static", servesA, `one "A"`},
	{"disabled", servesA + "disable: true", "caller"},
	{"the default rule cannot be disabled", "defaultRule: {variation: a, disable: true}", `one "A"`},
	{"in an experiment", servesA + "experimentation: {start: 2030-01-11, end: 2030-01-11}", `one "A"`},
	{"before an experiment", servesA + "experimentation: {start: 2030-01-11T00:00:01Z}", "caller"},
	{"after an experiment", servesA + "experimentation: {end: 2030-01-11T00:30:00+01:00}", "caller"},

	{"targeted", servesA + "targeting: [{query: key eq 1, variation: b}]", `varies "A"`},
	{"targeting agrees", servesA + "targeting: [{query: key eq 1, variation: a2}]", `one "A"`},
	{"disabled rule is not even checked", servesA + "targeting: [{variation: z, disable: true}]", `one "A"`},
	{"empty query", servesA + `targeting: [{query: "", variation: b}, {query: key eq 1, variation: c}]`, `one "B"`},

	{"percentage beats variation", "defaultRule: {variation: a, percentage: {b: 100, a: 0}}", `one "B"`},
	{"relative percentages", "defaultRule: {percentage: {a: 1, b: 3}}", `varies "B"`},
	{"equal values add up", "defaultRule: {percentage: {a: 30, a2: 30, b: 40}}", `varies "A"`},
	{"tie", "defaultRule: {percentage: {a: 50, b: 50}}", "unknown"},
	{"negative percentage", "defaultRule: {percentage: {a: 50, b: -10}}", "unknown"},

	{"ramp beats percentage", "defaultRule: {percentage: {c: 100}, " + ramp(past, lately) + "}", `one "B"`},
	{"ramp not begun", "defaultRule: {" + ramp(future+", percentage: 90", "date: 2031-01-01, percentage: 100") + "}", `one "A"`},
	{"ramp early", "defaultRule: {" + ramp(lately, future) + "}", `varies "A"`},
	{"ramp halfway", "defaultRule: {" + ramp(past, future) + "}", "unknown"},
	{"ramp with a head start", "defaultRule: {" + ramp(past+", percentage: 10", future+", percentage: 100") + "}", `varies "B"`},
	{"ramp capped at 100", "defaultRule: {" + ramp(lately, future+", percentage: 900") + "}", `varies "A"`},
	{"ramp stays at its end", "defaultRule: {" + ramp(past, lately+", percentage: 40") + "}", `varies "A"`},
	{"ramp ends before it starts", "defaultRule: {" + ramp(lately, past) + "}", "caller"},
	{"ramp without a date", "defaultRule: {" + ramp(past, "") + "}", "caller"},

	{"dropped: no default rule", "", "caller"},
	{"dropped: empty default rule", "defaultRule: {}", "caller"},
	{"dropped: unknown variation", servesA + "targeting: [{query: key eq 1, variation: z}]", "caller"},
	{"dropped: unknown share", "defaultRule: {percentage: {a: 100, z: 0}}", "caller"},
	{"dropped: no share", "defaultRule: {variation: a, percentage: {}}", "caller"},
	{"dropped: no query", servesA + "targeting: [{variation: b}]", "caller"},
	{"dropped: one name twice", servesA + "targeting: [{name: r, query: key eq 1, variation: a}, {name: r, disable: true}]", "caller"},
	{"dropped: falling ramp", "defaultRule: {" + ramp(past+", percentage: 10", lately) + "}", "caller"},
	{"dropped before its steps", "scheduledRollout: [{" + servesA + past + "}]", "caller"},

	{"steps to come", servesA + "scheduledRollout: [{disable: true, " + future + "}, {disable: true}]", `one "A"`},
	{"step due this instant", servesA + "scheduledRollout: [{disable: true, date: 2030-01-11}]", "caller"},
	{"step enables", servesA + "disable: true, scheduledRollout: [{disable: false, " + past + "}]", `one "A"`},
	{"oldest step first", servesA + "scheduledRollout: [{defaultRule: {variation: c}, " + lately + "}, {defaultRule: {variation: b}, " + past + "}]", `one "C"`},
	{"step changes a variation", servesA + "scheduledRollout: [{variations: {a: Z}, " + past + "}]", `one "Z"`},
	{"step names no variation", servesA + "scheduledRollout: [{defaultRule: {variation: z}, " + past + "}]", "caller"},
	{"step extends an experiment", servesA + "experimentation: {end: 2030-01-02}, scheduledRollout: [{experimentation: {end: 2031-01-01}, " + past + "}]", `one "A"`},
	{"step merges shares", "defaultRule: {percentage: {a: 60, b: 40}}, scheduledRollout: [{defaultRule: {percentage: {a: 10}}, " + past + "}]", `varies "B"`},
	{"step deletes a share", "defaultRule: {percentage: {a: 60, b: 40}}, scheduledRollout: [{defaultRule: {percentage: {a: -1}}, " + past + "}]", `one "B"`},
	{"step's variation loses to shares", "defaultRule: {percentage: {a: 100}}, scheduledRollout: [{defaultRule: {variation: b}, " + past + "}]", `one "A"`},
	{"step merges a rule", servesA + "targeting: [{name: r, query: key eq 1, variation: b}], scheduledRollout: [{targeting: [{name: r, disable: true}], " + past + "}]", `one "A"`},
	{"step appends a rule", servesA + "targeting: [{query: key eq 1, variation: a}], scheduledRollout: [{targeting: [{variation: b}], " + past + "}]", `varies "B"`},
	{"step shortens a ramp", "defaultRule: {" + ramp(past, future) + "}, scheduledRollout: [{defaultRule: {progressiveRollout: {end: {" + lately + "}}}, " + past + "}]", `one "B"`},
}

func TestRules(t *testing.T) {
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustRead(t, fixture(c.fields), opts), map[string]string{"f": c.want})
		})
	}
}

func TestVariations(t *testing.T) {
	flags := reader.MustRead(t, `
bare:    {variations: {true: true, false: false}, defaultRule: {variation: true}}
numbers: {variations: {1: 9007199254740993, 2: 0.5}, defaultRule: {variation: 1}}
mixed:   {variations: {a: 1, b: "1"}, defaultRule: {variation: a}}
shapes:  {variations: {a: [], b: {}}, defaultRule: {variation: a}}
hole:    {variations: {a: 1, b: null}, defaultRule: {variation: a}}
empty:
---
disabled: {variations: {a: 1}, defaultRule: {variation: a}, disable: true}
`, opts)
	readertest.WantOutcomes(t, flags, map[string]string{
		"bare": "one true", "numbers": "one 9007199254740993",
		"mixed": "caller", "shapes": "caller", "hole": "caller", "empty": "caller", "disabled": "caller",
	})
	_, asInt := flags["disabled"].For(flagvalue.Int)
	_, asString := flags["disabled"].For(flagvalue.String)
	if !asInt || asString {
		t.Errorf("a disabled number flag fits int: %v, string: %v", asInt, asString)
	}
}

func TestTOMLDates(t *testing.T) {
	for _, end := range []string{"2030-01-10T23:00:00Z", "2030-01-10 23:00:00.5+00:00", "2030-01-10T23:00:00", "2030-01-10"} {
		text := "[f]\nvariations = {a = 1}\ndefaultRule = {variation = 'a'}\nexperimentation.end = " + end
		readertest.WantOutcomes(t, reader.MustRead(t, text, opts), map[string]string{"f": "caller"})
	}
}

func TestDamage(t *testing.T) {
	for text, want := range map[string]string{
		fixture("targeting: {}"):                        `flag "f": field "targeting" cannot be a mapping`,
		fixture("defaultRule: {variation: [a]}"):        `flag "f": field "defaultRule.variation"`,
		fixture("defaultRule: {percentage: {a: ten}}"):  `flag "f": field "defaultRule.percentage`,
		fixture("experimentation: {end: tomorrow}"):     `flag "f": "tomorrow" is not a date`,
		fixture(servesA) + "\ng: 1":                     `flag "g": a number is out of place`,
		fixture("scheduledRollout: [{}, {date: soon}]"): `flag "f": step 2 of its scheduledRollout: "soon" is not a date`,
		fixture(servesA) + "\n---\n" + fixture(""):      `flag "f" is defined twice`,
		`{"flags": {"f": {"state": "ENABLED"}}}`:        "not flags with variations",
		`[1]`:                                           "not flags with variations",
	} {
		reader.WantError(t, text, opts, want)
	}
}

func TestRecognises(t *testing.T) {
	for text, want := range map[string]bool{
		fixture(servesA) + "\ng: 1":                       true,
		`{"theme": {"variations": {"a": 1}}}`:             false,
		`{"f": {"variations": [1], "defaultRule": true}}`: false,
		`{}`: false,
	} {
		if reader.Recognises(text) != want {
			t.Errorf("%s: recognised is not %v", text, want)
		}
	}
}

func TestSamples(t *testing.T) {
	two := map[string]string{"test-flag": "varies false", "test-flag2": "varies false"}
	const object = `varies {"test":"test"}`
	for name, want := range map[string]map[string]string{
		"flag-config.json":      two,
		"flag-config.toml":      two,
		"progressive.goff.yaml": {"progressive-flag": "one false"},
		"scheduled.goff.yaml":   {"new-admin-access": "unknown"},
		"config_flags.yaml": {
			"array-flag":   "unknown",
			"disable-flag": "caller", "flag-only-for-admin": "varies false", "new-admin-access": "varies false",
			"number-flag": "unknown", "targeting-key-rule": "varies false",
			"test-flag-rule-apply": object, "test-flag-rule-apply-false": "unknown", "test-flag-rule-not-apply": object,
		},
	} {
		t.Run(name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustRead(t, readertest.Sample(t, "goff/"+name), opts), want)
		})
	}
}

// BenchmarkRead grows a value and the scheduled rules that serve it together, so
// its throughput holds only if reading is linear.
func BenchmarkRead(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		var steps strings.Builder
		for i := range n {
			fmt.Fprintf(&steps, `{"date":"2030-01-01","targeting":[{"name":"r%d","query":"key eq 1","percentage":{"a":1}}]},`, i)
		}
		text := fmt.Sprintf(`{"f":{"variations":{"a":%q},"defaultRule":{"variation":"a"},"scheduledRollout":[%s{}]}}`, strings.Repeat("x", 50*n), &steps)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				reader.MustRead(b, text, opts)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range rules {
		f.Add(fixture(c.fields))
	}
	f.Fuzz(func(t *testing.T, text string) { reader.CheckAnyInput(t, text, opts) })
}
