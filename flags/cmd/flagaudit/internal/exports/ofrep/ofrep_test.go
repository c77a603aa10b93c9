package ofrep_test

import (
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/ofrep"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func TestOutcomes(t *testing.T) {
	for _, c := range []struct{ fields, want, variants string }{
		{`"value": false, "reason": "STATIC"`, "one false", "[false]"},
		{`"value": 9007199254740993, "reason": "DEFAULT"`, "unknown", "[9007199254740993]"},
		{`"value": [1], "reason": "TARGETING_MATCH"`, "unknown", "[[1]]"},
		{`"value": ""`, "unknown", `[""]`},
		{`"value": true, "reason": "SPLIT"`, "unknown", "[true]"},
		{`"value": true, "reason": "DISABLED"`, "caller", "[true]"},
		{`"value": null, "reason": "STATIC"`, "caller", "null"},
		{`"reason": "DEFAULT"`, "unknown", "null"},
		{`"errorCode": "TARGETING_KEY_MISSING"`, "unknown", "null"},
		{`"errorCode": "INVALID_CONTEXT"`, "unknown", "null"},
		{`"errorCode": "GENERAL"`, "unknown", "null"},
		{`"value": true, "errorCode": "PARSE_ERROR"`, "caller", "null"},
	} {
		flags, err := readertest.Read(t, ofrep.Format, `{"flags": [{"key": "f", `+c.fields+`}]}`, exports.Options{})
		got, variants := readertest.Describe(flags["f"].Outcome), flagvalue.Text(flags["f"].Variants)
		if err != nil || got != c.want || variants != c.variants {
			t.Errorf("%+v: got %s of %s, %v", c, got, variants, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"key": "a", "value": true}`:             `no "flags" array`,
		`{"flags": [{"value": 1}]}`:               `entry 1 of "flags" has no "key"`,
		`{"flags": [{"key": "a"}, {"key": "a"}]}`: `"a" appears twice`,
		`{"flags": {"a": true}}`:                  "cannot be a mapping",
	} {
		if _, err := readertest.Read(t, ofrep.Format, text, exports.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSamples(t *testing.T) {
	for name, want := range map[string]map[string]string{
		"goff-bulk.json":            {"new-admin-access": "unknown", "disable-flag": "caller", "number-flag": "unknown"},
		"bulk-one-parse-error.json": {"my-flag": "one true", "my-other-flag": "caller"},
		"bulk-all-types.json":       {"array-flag": "unknown", "hide-logo": "one false"},
	} {
		flags, err := readertest.Read(t, ofrep.Format, readertest.Sample(t, "ofrep/"+name), exports.Options{})
		for key, want := range want {
			if got := readertest.Describe(flags[key].Outcome); err != nil || got != want {
				t.Errorf("%s, %s: got %s, %v, want %s", name, key, got, err, want)
			}
		}
	}
}
