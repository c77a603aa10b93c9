package flagsmith_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flagsmith"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

var reader = readertest.Reader{Format: flagsmith.Format}

func TestRecognisesItsOwnSamplesAlone(t *testing.T) { reader.CheckSamples(t) }

var (
	byValue  exports.Options
	bySwitch = exports.Options{FlagsmithEnabled: true}
)

func state(enabled bool, value string) string {
	return fmt.Sprintf("{feature: {name: f}, enabled: %v, feature_state_value: %s}", enabled, value)
}

func on(value string) string  { return state(true, value) }
func off(value string) string { return state(false, value) }

func environment(base string, more ...string) string {
	return "api_key: ser.SECRET\nfeature_states: [" + base + "]\n" + strings.Join(more, "\n") + "\n"
}

func identity(state string) string {
	return "identity_overrides: [{identifier: SECRET, environment_api_key: SECRET, identity_features: [" + state + "]}]"
}

func segments(each ...string) string {
	return "project: {segments: [" + strings.Join(each, ", ") + "]}"
}

func segment(ruleType, conditions, state string) string {
	return "{rules: [{type: ALL, rules: [{type: " + ruleType + ", conditions: [" + conditions + "]}]}], feature_states: [" + state + "]}"
}

func split(percentage int) string {
	return fmt.Sprintf(`{operator: PERCENTAGE_SPLIT, value: "%d"}`, percentage)
}

func priority(n int) string { return fmt.Sprintf(", feature_segment: {priority: %d}", n) }

func options(b, c int) string {
	const option = "{percentage_allocation: %d, multivariate_feature_option: {value: %s}}"
	return fmt.Sprintf(", multivariate_feature_state_values: ["+option+", "+option+"]", b, "b", c, "c")
}

const trait = "{operator: EQUAL, property_: email, value: SECRET}"

var rules = []struct{ name, text, want string }{
	{"list", "- " + on("a"), `one "a"`},
	{"enabled", environment(on("a")), `one "a"`},
	{"disabled", environment(off("a")), "caller"},
	{"no value", environment(on("null")), "caller"},

	{"remainder is largest", environment(on("a" + options(30, 30))), `varies "a"`},
	{"option is largest", environment(on("a" + options(20, 50))), `varies "c"`},
	{"keyless calls get the base", environment(on("a" + options(100, 0))), `varies "b"`},
	{"unallocated options", environment(on("a" + options(0, 0))), `one "a"`},
	{"tie", environment(on("a" + options(50, 50))), "unknown"},
	{"disabled options", environment(off("a" + options(60, 0))), "caller"},

	{"identity", environment(on("a"), identity(on("SECRET"))), `varies "a"`},
	{"identity agrees", environment(on("a"), identity(on("a"))), `one "a"`},
	{"identity enables", environment(off("a"), identity(on("a"))), "varies null"},
	{"override of a deleted flag", environment(on("a"), identity("{feature: {name: g}, enabled: true}")), `one "a"`},
	{"segment", environment(on("a"), segments(segment("ANY", trait, off("a")))), `varies "a"`},
	{"segment without rules", environment(on("a"), segments("{feature_states: ["+on("b")+"]}")), `one "a"`},
	{"small split", environment(on("a"), segments(segment("ANY", split(10), on("b")))), `varies "a"`},
	{"large split", environment(on("a"), segments(segment("ANY", split(90)+", "+trait, on("b")))), `varies "b"`},
	{"large split of a few", environment(on("a"), segments(segment("ALL", split(90)+", "+trait, on("b")))), `varies "a"`},
	{"splits are independent", environment(on("a"), segments(segment("ALL", split(28), on("b")), segment("ALL", split(28), on("b")))), `varies "a"`},
	{"lowest priority wins", environment(on("a"), segments(segment("ALL", split(100), on("b"+priority(1))), segment("ALL", split(60), on("c"+priority(0))))), `varies "c"`},
	{"negated segment", environment(on("a"), segments(segment("NONE", trait, on("b")))), "unknown"},
	{"unset trait", environment(on("a"), segments(segment("ALL", "{operator: IS_NOT_SET}", on("b")))), "unknown"},
	{"negated segment agrees", environment(on("a"), segments(segment("NONE", trait, on("a")))), `one "a"`},

	{"page of identities", environment(on("a")) + "---\n" + identity(on("b")), `varies "a"`},
	{"page that repeats the flags", environment(on("a")) + "---\n" + environment(on("a"), identity(on("b"))), `varies "a"`},
}

func TestRules(t *testing.T) {
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			flags := reader.MustRead(t, c.text, byValue)
			readertest.WantOutcomes(t, flags, map[string]string{"f": c.want})
			if all := fmt.Sprint(flags); strings.Contains(all, "SECRET") {
				t.Errorf("the result holds a secret: %s", all)
			}
			if !reader.Recognises(c.text) {
				t.Error("it is not recognised")
			}
		})
	}
}

var types = map[string]string{
	on("true"):                 "boolean: one true",
	on(`"true"`):               `string: one "true"`,
	on("3"):                    "int: one 3",
	on("3.9"):                  "int: one 3",
	on(`"3"`):                  `string: one "3"; float: one 3`,
	on(`".5"`):                 `string: one ".5"; float: one 0.5`,
	on(`"Inf"`):                `string: one "Inf"`,
	on(`'[9007199254740993]'`): `string: one "[9007199254740993]"; object: one [9007199254740993]`,
	on(`'{} x'`):               `string: one "{} x"`,
	on("{a: 1}"):               "",
	on("null"):                 "",
	off("3"):                   "int: caller",
	off(`""`):                  "boolean: caller; string: caller; int: caller; float: caller; object: caller",
}

func TestCallTypes(t *testing.T) {
	for state, want := range types {
		if got := readertest.DescribeTypes(reader.MustRead(t, environment(state), byValue)["f"]); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", state, got, want)
		}
	}
}

func TestBooleanIsTheSwitch(t *testing.T) {
	const hide = "project: {hide_disabled_flags: true}"
	for _, c := range []struct{ text, own, types string }{
		{environment(on("null")), "one true", "boolean: one true"},
		{environment(on("false")), "one true", "boolean: one true"},
		{environment(off("true")), "one false", "boolean: one false"},
		{environment(on("7")), "one 7", "boolean: one true; int: one 7"},
		{environment(off("true"), identity(on("true"))), "varies false", "boolean: varies false"},
		{environment(off("true"), hide), "caller", "boolean: caller"},
		{environment(off("true"), hide, "hide_disabled_flags: false"), "one false", "boolean: one false"},
	} {
		flag := reader.MustRead(t, c.text, bySwitch)["f"]
		if own, types := readertest.Describe(flag.Outcome), readertest.DescribeTypes(flag); own != c.own || types != c.types {
			t.Errorf("%s\ngot %q and %q, want %q and %q", c.text, own, types, c.own, c.types)
		}
	}
}

func TestDamage(t *testing.T) {
	for text, want := range map[string]string{
		environment(on("a") + ", " + on("a")):                                   `flag "f" is defined twice`,
		environment(on("a")) + "---\n" + environment(on("b")):                   `flag "f" is defined twice`,
		environment(on("a") + ", {enabled: true}"):                              "flag number 2 has no feature.name",
		environment("{feature: {name: f}}"):                                     `flag "f" has no field "enabled"`,
		environment(on("a"), identity("{feature: {name: f}, enabled: SECRET}")): `flag "f" in an identity's overrides: field "enabled"`,
		environment(on("a"), segments("{feature_states: [SECRET]}")):            "flag number 1 in a segment's overrides",
		environment(on("a"), "identity_overrides: {SECRET: 1}"):                 `field "identity_overrides"`,
		identity(on("a")): "from its first page on",
	} {
		if err := reader.WantError(t, text, byValue, want); strings.Contains(err, "SECRET") {
			t.Errorf("the error holds a secret: %v", err)
		}
		if !reader.Recognises(text) {
			t.Errorf("%s: it is not recognised", text)
		}
	}
}

func TestRecognises(t *testing.T) {
	for text, want := range map[string]bool{
		environment(""): true, `[]`: false, `[{"feature": "f"}]`: false, `{"feature_states": ["a"]}`: false, `{"api_key": "a"}`: false,
	} {
		if reader.Recognises(text) != want {
			t.Errorf("%s: recognised is not %v", text, want)
		}
	}
}

func TestSamples(t *testing.T) {
	allTypes := map[string]string{
		"true_key": "one true", "false_key": "one false", "string_key": `one "string_value"`, "int_key": "one 1",
		"double_key": "caller", "object_key": "caller", "list_key": "caller",
	}
	for _, kind := range []string{"true", "false", "string", "int", "double", "object", "list"} {
		allTypes[kind+"_key_disabled"] = "caller"
	}
	for name, want := range map[string]map[string]string{
		"environment-document.json": {"single_feature": "caller"},
		"flags.json":                {"some_feature": `one "some-value"`},
		"flags-all-types.json":      allTypes,
	} {
		t.Run(name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustRead(t, readertest.Sample(t, "flagsmith/"+name), byValue), want)
		})
	}
}

// BenchmarkRead grows a value and its overrides together, so its throughput holds
// only if reading is linear.
func BenchmarkRead(b *testing.B) {
	const state = `{"feature":{"name":"f"},"enabled":true,"feature_state_value":%q}`
	for _, n := range []int{1_000, 10_000} {
		identities := strings.Repeat(fmt.Sprintf(`{"identity_features":[`+state+`]},`, "y"), n)
		text := fmt.Sprintf(`{"feature_states":[`+state+`],"identity_overrides":[%s{}]}`, strings.Repeat("x", 50*n), identities)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				reader.MustRead(b, text, byValue)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range rules {
		f.Add(c.text, false)
	}
	for state := range types {
		f.Add(environment(state), true)
	}
	f.Fuzz(func(t *testing.T, text string, enabled bool) {
		reader.CheckAnyInput(t, text, exports.Options{FlagsmithEnabled: enabled})
	})
}
