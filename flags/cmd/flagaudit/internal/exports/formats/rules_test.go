package formats_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

// gates write, for each format with rules, a flag f that is true where an attribute has a value.
var gates = map[string]string{
	"flagd": `{"flags": {"f": {"state": "ENABLED", "variants": {"on": true, "off": false}, "defaultVariant": "off",
		"targeting": {"if": [{"==": [{"var": "NAME"}, "VALUE"]}, "on", "off"]}}}}`,
	"goff": `{"f": {"variations": {"on": true, "off": false}, "defaultRule": {"variation": "off"},
		"targeting": [{"query": "NAME eq \"VALUE\"", "variation": "on"}]}}`,
	"goff JsonLogic": `{"f": {"variations": {"on": true, "off": false}, "defaultRule": {"variation": "off"},
		"targeting": [{"query": "{\"in\": [{\"var\": \"NAME\"}, [\"VALUE\"]]}", "variation": "on"}]}}`,
	"launchdarkly": `{"flags": {"f": {"on": true, "variations": [true, false], "fallthrough": {"variation": 1},
		"rules": [{"variation": 0, "clauses": [{"op": "segmentMatch", "values": ["s"]}]}]}},
		"segments": {"s": {"rules": [{"clauses": [{"attribute": "NAME", "op": "in", "values": ["VALUE"]}]}]}}}`,
	"unleash": `{"version": 2, "features": [{"name": "f", "enabled": true,
		"strategies": [{"name": "default", "constraints": [{"contextName": "NAME", "operator": "IN", "values": ["VALUE"]}]}]}]}`,
	"flagsmith": `{"name": "Live", "feature_states": [{"feature": {"name": "f"}, "enabled": true, "feature_state_value": false}],
		"project": {"segments": [{"rules": [{"type": "ALL", "conditions": [{"operator": "EQUAL", "property_": "NAME", "value": "VALUE"}]}],
		"feature_states": [{"feature": {"name": "f"}, "enabled": true, "feature_state_value": true}]}]}}`,
	"flipt": `{"flags": [{"key": "f", "type": "BOOLEAN_FLAG_TYPE", "rollouts": [{"segment": {"key": "s", "value": true}}]}],
		"segments": [{"key": "s", "constraints": [{"type": "STRING_COMPARISON_TYPE", "property": "NAME", "operator": "eq", "value": "VALUE"}]}]}`,
}

func gate(format, name, value string) string {
	return strings.NewReplacer("NAME", name, "VALUE", value).Replace(gates[format])
}

// readF returns flag f of an export, given a context in JSON, and the warnings.
func readF(t *testing.T, text, context string, opts exports.Options) (f exports.Flag, warnings string) {
	t.Helper()
	if context != "" {
		decoder := json.NewDecoder(strings.NewReader(context))
		decoder.UseNumber()
		if err := decoder.Decode(&opts.Context); err != nil {
			t.Fatal(err)
		}
	}
	opts.Now = time.Date(2030, 6, 1, 0, 0, 0, 0, time.UTC)
	opts.Warn = func(message string) { warnings += message + "\n" }
	flags, _, err := formats.Read([][]byte{[]byte(text)}, "", opts)
	if err != nil {
		t.Errorf("%s: %v", text, err)
	}
	return flags["f"], warnings
}

func TestOnlyARuleThatNamesUsersIsForAFew(t *testing.T) {
	for format := range gates {
		for _, c := range []struct{ name, value, want string }{
			{"userId", "u7", "varies false"},
			{"email", "kim@example.com", "varies false"},
			{"tenant_id", "acme", "varies false"},
			{"role", "admin", "varies false"},
			{"isBetaTester", "true", "varies false"},
			{"userId", "anonymous", "unknown"},
			{"deviceId", "d7", "varies false"},
			{"device", "mobile", "unknown"},
			{"account", "free", "unknown"},
			{"tenantId", "00000000-0000-0000-0000-000000000000", "unknown"},
			{"env", "production", "unknown"},
			{"env", "qa", "unknown"},
			{"region", "eu", "unknown"},
			{"appName", "shop", "unknown"},
			{"serviceId", "s1", "unknown"},
			{"plan", "free", "unknown"},
			{"isBetaTester", "false", "unknown"},
		} {
			text := gate(format, c.name, c.value)
			f, _ := readF(t, text, "", exports.Options{})
			if got := readertest.Describe(f.Outcome); got != c.want || got == "unknown" && !strings.Contains(f.Unknown, "--context "+c.name+"=") {
				t.Errorf("%s, %s is %s: got %+v, want %s", format, c.name, c.value, f.Outcome, c.want)
			}
			for value, want := range map[string]string{`"` + c.value + `"`: "one true", `"other"`: "one false", "null": "one false"} {
				if format == "flagsmith" && want == "one true" {
					want = "varies true" // a call without a targeting key is in no segment
				}
				f, warnings := readF(t, text, fmt.Sprintf("{%q: %s}", c.name, value), exports.Options{})
				if got := readertest.Describe(f.Outcome); got != want || warnings != "" {
					t.Errorf("%s, %s is %s, given %s: got %s %s, want %s", format, c.name, c.value, value, got, warnings, want)
				}
			}
		}
	}
}

func TestNoOptionIsIgnoredInSilence(t *testing.T) {
	for format := range gates {
		text := gate(format, "env", "production")
		if _, warnings := readF(t, text, `{"evn": "production"}`, exports.Options{}); !strings.Contains(warnings, `--context "evn" has no effect`) {
			t.Errorf("%s: got the warnings %q", format, warnings)
		}
		_, warnings := readF(t, text, "", exports.Options{Environment: "live", FlagSet: "default", FlagsmithEnabled: true})
		for option, applies := range map[string]bool{
			"--environment": format == "flagsmith", "--flagsmith-enabled": format == "flagsmith", "--flag-set": format == "flagd" || format == "flipt",
		} {
			if strings.Contains(warnings, option) == applies {
				t.Errorf("%s, %s: got the warnings %q", format, option, warnings)
			}
		}
	}
	const answer = `{"flags": [{"key": "f", "value": true, "reason": "STATIC"}]}`
	for _, sent := range []bool{true, false} {
		if _, warnings := readF(t, answer, `{"env": "a"}`, exports.Options{ContextSent: sent}); (warnings == "") != sent {
			t.Errorf("OFREP, sent is %v: got the warnings %q", sent, warnings)
		}
	}
	_, _, err := formats.Read([][]byte{[]byte(gate("flagsmith", "a", "b"))}, "", exports.Options{Environment: "staging"})
	if err == nil || !strings.Contains(err.Error(), `environment "Live", not "staging"`) {
		t.Errorf("another environment's document: got %v", err)
	}
}

func TestEachServicesOwnReading(t *testing.T) {
	flagd := func(rule string) string {
		return `{"flags": {"f": {"state": "ENABLED", "variants": {"true": true, "false": false}, "defaultVariant": "true", "targeting": ` + rule + `}}}`
	}
	const goffFlag = "f:\n  variations: {a: true, b: false}\n  defaultRule: {variation: a}\n"
	goffRollout := strings.Replace(goffFlag, "variation: a", "percentage: {a: 60, b: 40}", 1)
	goff := func(query string) string { return goffFlag + "  targeting: [{variation: b, query: '" + query + "'}]" }
	launchDarkly := func(fields string) string {
		return `{"flags": {"f": {"key": "f", "variations": [true, false], "offVariation": 1, ` + fields + `}}}`
	}
	rollout := func(fields string) string {
		return launchDarkly(`"on": true, "fallthrough": {"rollout": {` + fields + `, "variations": [{"variation": 0, "weight": 5000}, {"variation": 1, "weight": 95000}]}}`)
	}
	unleash := func(constraint string) string {
		return `{"version": 2, "query": {"environment": "live"}, "features": [{"name": "f", "enabled": true, "strategies": [{"name": "default", "constraints": [` + constraint + `]}]}]}`
	}
	flipt := func(version, rules string) string {
		return "version: '" + version + "'\nsegments: [{key: all}]\nflags: [{key: f, enabled: true, variants: [{key: a}, {key: b}], rules: [" + rules + "]}]"
	}
	const ranked = "{segment: all, rank: 9, distributions: [{variant: a, rollout: 100}]}, {segment: all, rank: 3, distributions: [{variant: b, rollout: 100}]}"
	subRules := func(ruleType string) string {
		return strings.NewReplacer(`"rules": [`, `"rules": [{"type": "`+ruleType+`", "rules": [`, `"u7"}]}]`, `"u7"}]}]}]`).Replace(gate("flagsmith", "userId", "u7"))
	}

	for _, c := range []struct{ text, context, want, invalid string }{
		{flagd(`{"sem_ver": [{"var": "v"}, "==", "2.0.0"]}`), "", "one true", "sem_ver"},
		{flagd(`{"sem_ver": [{"var": "v"}, "^", "2.0.0"]}`), `{"v": "3.1.0"}`, "one false", ""},
		{flagd(`{"if": [{"equals": [1, 1]}, true, false]}`), "", "caller", `operator "equals"`},
		{flagd(`{"if": [{"==": [{"var": "id"}, 7]}, {"oops": 1}, false]}`), "", "varies false", `operator "oops"`},
		{flagd(`{"if": [true, "True"]}`), "", "caller", "none of its variants"},
		{flagd(`{"fractional": [[true, 0.5], [false, 0.5]]}`), "", "one true", "whole weight"},
		{flagd(`{"fractional": [{"var": "email"}, [true, 1], [false, 9]]}`), `{"email": "a"}`, "varies false", ""},
		{flagd(`{"fractional": [{"var": "region"}, [true, 1], [false, 9]]}`), `{"region": "eu"}`, "unknown", ""},
		{flagd(`{"if": [{"in": ["@", {"var": "email"}]}, false, true]}`), "", "unknown", ""},
		{flagd(`{"if": [{"ends_with": [{"var": "email"}, "@gmail.com"]}, false, true]}`), "", "unknown", ""},
		{flagd(`{"if": [{"starts_with": [{"var": "targetingKey"}, "user-"]}, false, true]}`), "", "unknown", ""},
		{"apiVersion: core.openfeature.dev/v1beta1\nkind: FeatureFlag\nmetadata: {name: r}\nspec: {flagSpec: " +
			strings.Replace(flagd(`{"if": [true, false]}`), "targeting", "Targeting", 1) + "}", "", "one true", `ignores its field "Targeting"`},

		{goff(`email ew "@example.com" or key in ["a", "b"]`), "", "varies true", ""},
		{goff(`email ew "mail.com"`), "", "unknown", ""},
		{goff(`not (key eq "a")`), "", "unknown", ""},
		{goff(`key pr`), "", "one false", ""},
		{goff(`env eq "a" or env eq "b" and key eq "k"`), "", "varies true", ""},
		{goff(`env EQ "LIVE" AND (version ge 1.2.0) and app.load lt 2.5`), `{"env": "live", "version": "1.10.0", "app": {"load": 1}}`, "one false", ""},
		{goff(`key = "a"`), "", "unknown", "malformed"},
		{goff(`{"ends_with": [{"var": "email"}, "a"]}`), "", "caller", `operator "ends_with"`},
		{goffFlag + "  Disable: true", "", "one true", `ignores its field "Disable"`},
		{`{"f": {"variations": {"a": true}, "defaultRule": {"variation": "a"}, "Disable": true}}`, "", "caller", ""},
		{strings.Replace(goffFlag, "variation: a", "variation: A", 1), "", "caller", `unknown variation "A"`},
		{goffFlag + "  bucketingKey: teamId", "", "unknown", ""},
		{goffRollout + "  bucketingKey: teamId", `{"teamId": "t"}`, "varies true", ""},
		{goffRollout + "  bucketingKey: region", `{"region": "eu"}`, "unknown", ""},
		{goffFlag + "  bucketingKey: teamId", `{"teamId": "t"}`, "one true", ""},
		{"apiVersion: v1\nkind: Service\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  notes: hello\n  flags: |\n    " + strings.ReplaceAll(goffFlag, "\n", "\n    "), "", "one true", ""},
		{`{"flags": ` + gate("goff", "env", "live") + `, "evaluationContextEnrichment": {"env": "live"}}`, "", "one true", ""},

		{rollout(`"contextKind": "team"`), "", "unknown", ""},
		{rollout(`"contextKind": "team"`), `{"team.key": "t"}`, "varies false", ""},
		{rollout(`"contextKind": "team"`), `{"kind": "user"}`, "one true", ""},
		{rollout(`"bucketBy": "email"`), "", "unknown", ""},
		{rollout(`"bucketBy": "email", "kind": "experiment"`), "", "varies false", ""},
		{launchDarkly(`"on": true, "fallthrough": {"variation": 1}, "contextTargets": [{"contextKind": "service", "values": ["shop"], "variation": 0}]`), "", "unknown", ""},
		{launchDarkly(`"On": true, "fallthrough": {"variation": 0}`), "", "one false", `ignores its field "On"`},
		{launchDarkly(`"on": true, "fallthrough": {"variation": 2}`), "", "caller", "none of its variations"},
		{strings.Replace(gate("launchdarkly", "env", "a"), "segmentMatch", "inSegment", 1), "", "one false", `operator "inSegment"`},

		{unleash(`{"contextName": "currentTime", "operator": "DATE_AFTER", "value": "2030-01-01T00:00:00.000Z"}`), "", "one true", ""},
		{unleash(`{"contextName": "currentTime", "operator": "DATE_AFTER", "value": "2031-01-01T00:00:00.000Z"}`), "", "one false", ""},
		{unleash(`{"contextName": "environment", "operator": "IN", "values": ["live"]}`), "", "one true", ""},
		{unleash(`{"contextName": "environment", "operator": "IN", "values": ["prod"]}`), "", "unknown", ""},
		{unleash(`{"contextName": "appName", "operator": "NOT_IN", "values": ["shop"]}`), `{"AppName": "shop"}`, "one false", ""},
		{unleash(`{"contextName": "v", "operator": "SEMVER_GT", "value": "1.9.0"}`), `{"v": "1.10.0"}`, "one true", ""},

		{gate("flagsmith", "$.environment.name", "Live"), "", "varies true", ""},
		{gate("flagsmith", "$.environment.name", "Staging"), "", "one false", ""},
		{subRules("ALL"), "", "varies false", ""},
		{subRules("NONE"), "", "unknown", ""},

		{flipt("1.4", ranked), "", "unknown", ""},
		{flipt("1.6", ranked), "", `one "a"`, ""},
		{"flags: [{key: f, type: BOOLEAN_FLAG_TYPE, Enabled: true}]", "", "one false", `ignores its field "Enabled"`},
	} {
		f, warnings := readF(t, c.text, c.context, exports.Options{})
		got := readertest.Describe(f.Outcome)
		if got != c.want || !strings.Contains(f.Invalid, c.invalid) || c.invalid == "" && f.Invalid != "" || warnings != "" {
			t.Errorf("%s\ngiven %s: got %s, %q, %q, want %s, %q", c.text, c.context, got, f.Invalid, warnings, c.want, c.invalid)
		}
	}
}

func TestALargestShareOfHalfOrLessIsGiven(t *testing.T) {
	for text, want := range map[string]string{
		`{"flags": {"f": {"state": "ENABLED", "variants": {"a": 1, "b": 2, "c": 3}, "targeting": {"fractional": [["a", 8], ["b", 7], ["c", 5]]}}}}`: "0.40",
		"f: {variations: {a: 1, b: 2, c: 3}, defaultRule: {percentage: {a: 40, b: 35, c: 25}}}":                                                     "0.40",
		"f: {variations: {a: 1, b: 2, c: 1}, defaultRule: {percentage: {a: 40, b: 35, c: 25}}}":                                                     "0.00",
	} {
		if f, _ := readF(t, text, "", exports.Options{}); readertest.Describe(f.Outcome) != "varies 1" || fmt.Sprintf("%.2f", f.Plurality) != want {
			t.Errorf("%s: got %+v, want the share %s", text, f.Outcome, want)
		}
	}
}

func TestFormsThatNeedTheUsersWord(t *testing.T) {
	const edge = `{"a": {"enabled": true}, "b": {"enabled": false, "variant": "v"}}`
	wantRefusal(t, "--production-format unleash", "", edge)
	if got, _, err := read("unleash", edge); err != nil || got != "a: one true; b: one false" {
		t.Errorf("Edge's bootstrap file: got %s, %v", got, err)
	}
	wantRefusal(t, "migrate it to a FeatureFlag", "", "apiVersion: core.openfeature.dev/v1alpha2\nkind: FeatureFlagConfiguration\nspec: {}")
}
