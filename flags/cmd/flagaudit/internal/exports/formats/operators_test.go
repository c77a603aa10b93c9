package formats_test

import (
	"fmt"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// No module of Unleash or Flipt is required here, so these answers were worked out
// from the source of unleash-client-go 4.1, and of Flipt 1.61 and 2.9.

const (
	matches = "one true"
	misses  = "one false"
)

func wantOutcome(t *testing.T, text, context, want string) {
	t.Helper()
	if f, _ := readF(t, text, context, exports.Options{}); readertest.Describe(f.Outcome) != want {
		t.Errorf("%s\ngiven %s: got %+v, want %s", text, context, f.Outcome, want)
	}
}

// givenX returns a context in which x has a value, or none if that is empty.
func givenX(value string) string {
	if value == "" {
		return ""
	}
	return `{"x": ` + value + `}`
}

func unleashFlag(strategy string) string {
	return `{"version": 2, "features": [{"name": "f", "enabled": true, "strategies": [` + strategy + `]}]}`
}

func TestUnleashOperators(t *testing.T) {
	const inverted = `, "inverted": true`
	for _, c := range []struct{ operator, fields, x, want string }{
		{"IN", `"values": ["a"], "caseInsensitive": true`, `"A"`, misses},
		{"IN", `"values": ["7"]`, `7`, matches},
		{"IN", `"values": ["2.5"]`, `2.5`, misses},
		{"IN", `"values": ["2.500000"]`, `2.5`, matches},
		{"IN", `"values": ["[1]"]`, `[1]`, "unknown"},
		{"NOT_IN", `"values": ["a"]`, `null`, matches},
		{"STR_ENDS_WITH", `"values": ["b"], "caseInsensitive": true`, `"AB"`, matches},
		{"STR_CONTAINS", `"values": ["b"]` + inverted, `null`, matches},
		{"NUM_GTE", `"value": "2.5"`, `2.5`, matches},
		{"NUM_EQ", `"value": "9007199254740993"`, `9007199254740992`, misses},
		{"NUM_EQ", `"value": "16"`, `"0x1p4"`, misses},
		{"NUM_GT", `"value": "5"` + inverted, `4`, matches},
		{"NUM_GT", `"value": "5"` + inverted, `null`, misses},
		{"NUM_GT", `"value": "five"` + inverted, "", misses},
		{"SEMVER_GT", `"value": "1.2.0-rc.1"`, `"1.2.0+7"`, matches},
		{"SEMVER_GT", `"value": "1.2.0"`, `"1.3"`, misses},
		{"SEMVER_LT", `"value": "1.2.0"` + inverted, `"v1.3.0"`, misses},
		{"SEMVER_GTE", `"value": "1.2.0"`, `"1.3.0"`, "unknown"},
		{"DATE_AFTER", `"value": "2030-01-01T00:00:00Z"`, `null`, matches},
		{"DATE_AFTER", `"value": "2030-01-01T00:00:00Z"`, `"2030-02-01"`, misses},
		{"DATE_BEFORE", `"value": "2030-01-01"` + inverted, `null`, misses},
		{"DATE_EQ", `"value": "2030-01-01T00:00:00Z"`, `"2030-01-01T00:00:00Z"`, "unknown"},
	} {
		constraint := fmt.Sprintf(`{"contextName": "x", "operator": %q, %s}`, c.operator, c.fields)
		wantOutcome(t, unleashFlag(`{"name": "default", "constraints": [`+constraint+`]}`), givenX(c.x), c.want)
	}
}

func TestUnleashStrategies(t *testing.T) {
	const (
		addresses = `{"name": "remoteAddress", "parameters": {"IPs": "10.1.0.0/16, 2001:db8::1"}}`
		hosts     = `{"name": "applicationHostname", "parameters": {"hostNames": "Web-1, web-2"}}`
	)
	for _, c := range []struct{ strategy, context, want string }{
		{addresses, "", "unknown"},
		{addresses, `{"RemoteAddress": "10.1.2.3"}`, matches},
		{addresses, `{"RemoteAddress": "2001:DB8:0::1"}`, matches},
		{addresses, `{"RemoteAddress": "10.2.0.1"}`, misses},
		{hosts, `{"hostname": "WEB-1"}`, matches},
		{hosts, `{"hostname": "web-2"}`, misses},
		{`{"name": "userWithId", "parameters": {"userIds": "6, 7"}}`, `{"UserId": "7"}`, matches},
		{`{"name": "userWithId", "parameters": {"userIds": "7,"}}`, `{"UserId": null}`, matches},
		{`{"name": "userWithId", "parameters": {"userIds": "7,"}}`, "", "unknown"},
		{`{"name": "userWithId", "parameters": {"userIds": ""}}`, `{"UserId": null}`, misses},
		{`{"name": "gradualRolloutUserId", "parameters": {"percentage": 100}}`, `{"UserId": ""}`, misses},
	} {
		wantOutcome(t, unleashFlag(c.strategy), c.context, c.want)
	}
}

func TestUnleashVariantsThatStickToASharedAttribute(t *testing.T) {
	for stickiness, want := range map[string]string{"default": `varies "a"`, "tenantId": `varies "a"`, "region": "unknown"} {
		text := unleashFlag(`{"name": "default", "parameters": {"groupId": "g"}, "variants": [
			{"name": "a", "weight": 900, "stickiness": "` + stickiness + `", "payload": {"value": "a"}}, {"name": "b", "weight": 100, "payload": {"value": "b"}}]}`)
		if f, _ := readF(t, text, "", exports.Options{}); readertest.Describe(f.ByType[flagvalue.String]) != want {
			t.Errorf("%s: got %+v, want %s", stickiness, f.ByType[flagvalue.String], want)
		}
	}
}

func TestFliptOperators(t *testing.T) {
	for _, c := range []struct{ kind, operator, value, x, want string }{
		{"STRING", "neq", `"a"`, `null`, misses},
		{"STRING", "empty", `""`, `" "`, matches},
		{"STRING", "suffix", `"a"`, `"ba "`, matches},
		{"STRING", "contains", `"a "`, `"ba "`, matches},
		{"STRING", "notcontains", `"a "`, `"ba "`, misses},
		{"STRING", "isoneof", `["a", "b"]`, `"b"`, matches},
		{"STRING", "isoneof", `"[1]"`, `1`, misses},
		{"STRING", "isnotoneof", `"[\"a\"]"`, `"b"`, matches},
		{"STRING", "isnotoneof", `"a,c"`, `"b"`, misses},
		{"STRING", "isnotoneof", `"a,c"`, "", misses},
		{"STRING", "lt", `"b"`, `"a"`, misses},
		{"STRING", "present", `""`, `"a"`, misses},
		{"STRING", "true", `""`, "", misses},
		{"NUMBER", "lte", `"2.0"`, `2`, matches},
		{"NUMBER", "neq", `"2"`, `"two"`, misses},
		{"NUMBER", "isoneof", `[1, 2.0]`, `2`, matches},
		{"NUMBER", "isoneof", `"[\"2\"]"`, `2`, misses},
		{"NUMBER", "isnotoneof", `[1]`, `"two"`, misses},
		{"NUMBER", "empty", `""`, `null`, misses},
		{"NUMBER", "notpresent", `""`, `null`, matches},
		{"BOOLEAN", "false", `""`, `"0"`, matches},
		{"BOOLEAN", "false", `""`, `"no"`, misses},
		{"BOOLEAN", "eq", `"true"`, `true`, misses},
		{"DATETIME", "gt", `"2030-01-01"`, `"2030-01-01T00:00:01Z"`, matches},
		{"DATETIME", "neq", `"2030-01-01"`, `1893456000000`, misses},
		{"ENTITY_ID", "notempty", `""`, "", matches},
		{"TEXT", "eq", `"a"`, `"a"`, "unknown"},
	} {
		wantOutcome(t, fmt.Sprintf(`{"flags": [{"key": "f", "type": "BOOLEAN_FLAG_TYPE", "rollouts": [{"segment": {"key": "s", "value": true}}]}],
			"segments": [{"key": "s", "constraints": [{"type": "%s_COMPARISON_TYPE", "property": "x", "operator": %q, "value": %s}]}]}`,
			c.kind, c.operator, c.value), givenX(c.x), c.want)
	}
}
