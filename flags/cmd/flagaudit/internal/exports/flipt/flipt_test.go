package flipt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flipt"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

var reader = readertest.Reader{Format: flipt.Format}

func TestRecognisesItsOwnSamplesAlone(t *testing.T) { reader.CheckSamples(t) }

var opts exports.Options

func fixture(fields string) string {
	return "flags: [{key: f, name: F, " + fields + `}]
segments:
- {key: all, match_type: ANY_MATCH_TYPE}
- {key: staff, constraints: [{type: STRING_COMPARISON_TYPE, property: userId, operator: eq, value: u7}]}
- {key: guests, match_type: ANY_MATCH_TYPE, constraints: [{type: STRING_COMPARISON_TYPE, property: userId, operator: eq, value: u7}, {type: STRING_COMPARISON_TYPE, operator: empty}]}
- {key: guest-staff, match_type: ALL_MATCH_TYPE, constraints: [{type: STRING_COMPARISON_TYPE, property: userId, operator: eq, value: u7}, {type: STRING_COMPARISON_TYPE, operator: empty}]}
- {key: others, constraints: [{type: ENTITY_ID_COMPARISON_TYPE, operator: neq}]}
`
}

const (
	boolean     = "type: BOOLEAN_FLAG_TYPE, "
	noDefault   = "enabled: true, variants: [{key: a}, {key: b}], "
	withDefault = "enabled: true, variants: [{key: a}, {key: b}, {key: d, default: true}], "
	toA         = "distributions: [{variant: a, rollout: 100}]"
	toB         = "distributions: [{variant: b, rollout: 100}]"
	underfilled = "rules: [{segment: all, distributions: [{variant: a, rollout: 20}, {variant: b, rollout: 10}]}]"
)

var rules = []struct{ name, fields, want string }{
	{"on", boolean + "enabled: true", "one true"},
	{"enabled absent", boolean, "one false"},
	{"off does not stop rollouts", boolean + "rollouts: [{threshold: {percentage: 60, value: true}}]", "varies true"},
	{"full threshold", boolean + "rollouts: [{threshold: {percentage: 100, value: true}}, {segment: {key: staff}}]", "one true"},
	{"thresholds overlap", boolean + "rollouts: [{threshold: {percentage: 30, value: true}}, {threshold: {percentage: 40, value: true}}]", "varies false"},
	{"threshold hidden by another", boolean + "rollouts: [{threshold: {percentage: 70}}, {threshold: {percentage: 60, value: true}}]", "one false"},
	{"whole buckets", boolean + "rollouts: [{threshold: {percentage: 99.5, value: true}}]", "one true"},
	{"half", boolean + "rollouts: [{threshold: {percentage: 50, value: true}}]", "unknown"},
	{"segment", boolean + "rollouts: [{segment: {key: staff, value: true}}]", "varies false"},
	{"segment agrees", boolean + "rollouts: [{segment: {key: staff}}]", "one false"},
	{"segment of all, value absent", boolean + "enabled: true, rollouts: [{segment: {key: all}}]", "one false"},
	{"either segment", boolean + "rollouts: [{segment: {keys: [staff, all], value: true}}]", "one true"},
	{"both segments", boolean + "rollouts: [{segment: {keys: [staff, all], operator: AND_SEGMENT_OPERATOR, value: true}}]", "varies false"},
	{"segment by absence", boolean + "rollouts: [{segment: {key: guests, value: true}}]", "unknown"},
	{"segment by absence agrees", boolean + "rollouts: [{segment: {key: guests}}]", "one false"},
	{"segment by absence and more", boolean + "rollouts: [{segment: {key: guest-staff, value: true}}]", "varies false"},
	{"all but one entity", boolean + "rollouts: [{segment: {key: others, value: true}}]", "unknown"},

	{"disabled", "variants: [{key: d, default: true}]", "caller"},
	{"no rule", noDefault, "caller"},
	{"default variant", withDefault, `one "d"`},
	{"targeted", withDefault + "rules: [{segment: staff, " + toA + "}]", `varies "d"`},
	{"targeted without a default", noDefault + "rules: [{segment: [staff], " + toA + "}]", "varies null"},
	{"rule for all comes first", withDefault + "rules: [{segment: all, " + toA + "}, {segment: staff, " + toB + "}]", `one "a"`},
	{"rule for all comes last", withDefault + "rules: [{segment: {keys: [staff]}, " + toA + "}, {segment: all, " + toB + "}]", `varies "b"`},
	{"no distributions", withDefault + "rules: [{segment: all}]", `one "d"`},
	{"no distributions or default", noDefault + "rules: [{segment: all, distributions: [{variant: a}]}]", `one ""`},
	{"split", noDefault + "rules: [{segment: all, distributions: [{variant: a, rollout: 40}, {variant: b, rollout: 60}]}]", `varies "b"`},
	{"underfilled", withDefault + underfilled, "unknown"},
	{"underfilled, same majority", withDefault + "rules: [{segment: all, distributions: [{variant: a, rollout: 80}]}]", `varies "a"`},
	{"overfilled", noDefault + "rules: [{segment: all, distributions: [{variant: a, rollout: 60}, {variant: b, rollout: 90}]}]", "unknown"},
}

func TestRules(t *testing.T) {
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustRead(t, fixture(c.fields), opts), map[string]string{"f": c.want})
		})
	}
}

func TestOnlyLateVersionsScaleDistributions(t *testing.T) {
	for version, want := range map[string]string{`"1.4"`: "unknown", `"1.5"`: "unknown", `1.6`: `varies "a"`} {
		readertest.WantOutcomes(t, reader.MustRead(t, "version: "+version+"\n"+fixture(withDefault+underfilled), opts), map[string]string{"f": want})
	}
}

var types = map[string]string{
	boolean:     "boolean: one false",
	withDefault: `string: one "d"`,
	"":          "string: caller; int: caller; float: caller; object: caller",

	`variants: [{key: "2.5"}]`:                                              "string: caller; float: caller",
	`enabled: true, variants: [{key: 10, default: true}]`:                   `string: one "10"; int: one 10; float: one 10`,
	`enabled: true, variants: [{key: "+07", default: true}]`:                `string: one "+07"; int: one 7; float: one 7`,
	`enabled: true, variants: [{key: NaN, default: true, attachment: [1]}]`: `string: one "NaN"`,
	`enabled: true, variants: [{key: "1"}, {key: x, default: true}]`:        `string: one "x"; int: caller; float: caller`,

	`enabled: true, variants: [{key: a, attachment: {id: 9007199254740993}}, {key: b, default: true, attachment: {id: 9007199254740993}}],
  rules: [{segment: staff, ` + toA + `}]`: `string: varies "b"; object: one {"id":9007199254740993}`,
}

func TestCallTypes(t *testing.T) {
	for fields, want := range types {
		if got := readertest.DescribeTypes(reader.MustRead(t, fixture(fields), opts)["f"]); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", fields, got, want)
		}
	}
}

const namespaces = `
flags: [{key: f, type: BOOLEAN_FLAG_TYPE}]
---
namespace: {key: shop, name: Shop}
segments: [{key: all}]
---
namespace: shop
flags: [{key: f, type: BOOLEAN_FLAG_TYPE, rollouts: [{segment: {key: all, value: true}}]}]
---
`

func TestNamespaces(t *testing.T) {
	reader.WantError(t, namespaces, opts, `["default" "shop"]: choose one with --flag-set`)
	reader.WantError(t, namespaces, exports.Options{FlagSet: "shed"}, `no flag set "shed"`)
	for namespace, want := range map[string]string{"default": "one false", "shop": "one true"} {
		readertest.WantOutcomes(t, reader.MustRead(t, namespaces, exports.Options{FlagSet: namespace}), map[string]string{"f": want})
	}
}

func TestDamage(t *testing.T) {
	for text, want := range map[string]string{
		"flags: [{key: f}]\n---\nflags: [{key: f}]":             `flag "f" is defined twice`,
		"flags: [{key: f}, {name: g}]":                          "entry 2 of flags has no key",
		"flags: {f: 1}":                                         `field "flags" cannot be a mapping`,
		"segments: [{key: s}, {key: s}]":                        `segment "s" is defined twice`,
		"segments: [null]":                                      "entry 1 of segments has no key",
		"segments: [{key: s, constraints: 1}]":                  `segment "s": field "constraints"`,
		fixture("enabled: sure"):                                `flag "f": field "enabled"`,
		fixture("type: BOOL"):                                   `flag "f": its type "BOOL" is unknown`,
		fixture("state: ENABLED"):                               `flag "f": it has fields of another service`,
		fixture("namespaceKey: default"):                        "`flipt export`",
		fixture("variants: [{key: a}, {key: a}]"):               `flag "f": its variant "a" is defined twice`,
		fixture("variants: [{}]"):                               `flag "f": entry 1 of its variants has no key`,
		fixture("rules: [{}]"):                                  `flag "f": one of its rules has no segment`,
		fixture("rules: [{segment: all, " + toA + "}]"):         `flag "f": it distributes to variant "a"`,
		fixture("rules: [{segment: all}, {segment: gone}]"):     `flag "f": it uses segment "gone"`,
		fixture(boolean + "rollouts: [{segment: {key: gone}}]"): `flag "f": it uses segment "gone"`,
	} {
		reader.WantError(t, text, opts, want)
	}
}

func TestRecognises(t *testing.T) {
	for text, want := range map[string]bool{
		"flags: [1, {key: f, enabled: true}]":          true,
		"flags: [{key: f, name: F, state: ENABLED}]":   false,
		"flags: [{key: f, name: F, value: 1}]":         false,
		"flags: [{feature: {name: f}, enabled: true}]": false,
		"flags: {f: {key: f, name: F, enabled: true}}": false,
		"flags: []": false,
	} {
		if reader.Recognises(text) != want {
			t.Errorf("%s: recognised is not %v", text, want)
		}
	}
}

func TestSamples(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"client-sdks-features.yml": {"flag1": "unknown", "flag_boolean": "one true"},
		"labs-v1.0-features.yml":   {"chat-enabled": "caller", "chat-personas": `varies "default"`},
		"playground.yml": {
			"new-welcome-message": "one true", "hex-color": `varies "2f5230"`,
			"use-remote-fib-service": "varies false", "fib-algo": `one "memo"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustRead(t, readertest.Sample(t, "flipt/"+name), opts), want)
		})
	}
}

// BenchmarkRead grows an attachment and the rules that serve it together, so its
// throughput holds only if reading is linear.
func BenchmarkRead(b *testing.B) {
	for _, n := range []int{1_000, 10_000} {
		rules := strings.Repeat(`{"segment":"s","distributions":[{"variant":"a","rollout":100}]},`, n)
		text := fmt.Sprintf(`{"segments":[{"key":"s","constraints":[{}]}],"flags":[{"key":"f","enabled":true,
			"variants":[{"key":"a","default":true,"attachment":{"x":%q}}],"rules":[%s{"segment":"s"}]}]}`, strings.Repeat("x", 50*n), rules)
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
	for fields := range types {
		f.Add(fixture(fields))
	}
	f.Add(namespaces)
	f.Fuzz(func(t *testing.T, text string) { reader.CheckAnyInput(t, text, opts) })
}
