package formats_test

import (
	"fmt"
	"strings"
)

// A fixture writes an export in which every flag serves true.
type fixture struct {
	format, syntax         string
	head, flag, comma, end string
}

var fixtures = []fixture{
	{"flagd", "json", `{"flags": {`, `"f%d": {"state": "ENABLED", "defaultVariant": "on", "variants": {"on": true, "off": false},
		"targeting": {"if": [{"$ref": "staff"}, "on", {"fractional": [["on", 100], ["off", 0]]}]}}`, ",",
		`}, "$evaluators": {"staff": {"in": ["@", {"var": "email"}]}}}`},
	{"flagd", "yaml", "", "---\napiVersion: core.openfeature.dev/v1beta1\nkind: FeatureFlag\nmetadata: {name: r%[1]d}\n" +
		"spec:\n  flagSpec:\n    flags:\n      f%[1]d: {state: ENABLED, defaultVariant: 'on', variants: {'on': true}}\n", "", ""},
	{"ofrep", "json", `{"flags": [`, `{"key": "f%d", "value": true, "reason": "STATIC"}`, ",", `]}`},
	{"goff", "yaml", "", "f%d:\n  variations: {a: true, b: false}\n  defaultRule:\n    percentage: {a: 100, b: 0}\n", "", ""},
	{"goff", "toml", "", "[f%[1]d.variations]\na = true\n[f%[1]d.defaultRule]\nvariation = \"a\"\n", "", ""},
	{"launchdarkly", "json", `{"segments": {}, "flags": {`,
		`"f%[1]d": {"key": "f%[1]d", "on": true, "variations": [true, false], "offVariation": 1, "fallthrough": {"variation": 0}}`, ",", `}}`},
	{"unleash", "json", `{"version": 2, "features": [`,
		`{"name": "f%d", "enabled": true, "strategies": [{"name": "flexibleRollout", "parameters": {"rollout": "100", "stickiness": "default"}}]}`, ",", `]}`},
	{"flagsmith", "json", `[`, `{"feature": {"name": "f%d"}, "enabled": true, "feature_state_value": true}`, ",", `]`},
	{"flipt", "yaml", "namespace: default\nflags:\n", "- key: f%d\n  name: F\n  type: BOOLEAN_FLAG_TYPE\n  enabled: true\n", "", ""},
	{"plain", "json", `{`, `"f%d": true`, ",", `}`},
}

func (f fixture) name() string { return f.format + "." + f.syntax }

func (f fixture) with(flags int) string {
	entries := make([]string, flags)
	for i := range entries {
		entries[i] = fmt.Sprintf(f.flag, i)
	}
	return f.head + strings.Join(entries, f.comma) + f.end
}
