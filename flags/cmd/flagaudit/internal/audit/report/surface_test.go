package report_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/report"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Users' scripts and code scanning's alerts rely on what this file and
// TestJSONShapes hold. It may grow, but nothing in it changes or goes.

func TestWordsInJSON(t *testing.T) {
	got := fmt.Sprintln(flagvalue.Boolean, flagvalue.String, flagvalue.Int, flagvalue.Float, flagvalue.Object,
		audit.FromDefault, audit.FromPin, audit.FromStatic, audit.FromHandler)
	if want := "boolean string int float object default pin static on-error\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestRulesAndTheWholeOfSARIF(t *testing.T) {
	const guide = "https://github.com/readyfx/readyfx/blob/main/docs/audit.md"
	var rules []string
	for _, want := range []struct {
		rule      audit.Rule
		id, level string
	}{
		{audit.FallbackDiffers, "fallback-differs", "error"},
		{audit.FlagType, "flag-type", "error"},
		{audit.PinType, "pin-type", "error"},
		{audit.MissingKey, "missing-key", "warning"},
		{audit.MixedDefaults, "mixed-defaults", "warning"},
		{audit.Unresolved, "unresolved", "warning"},
		{audit.UnknownMajority, "unknown-majority", "warning"},
		{audit.StaticDiffers, "static-differs", "warning"},
		{audit.StalePin, "stale-pin", "warning"},
		{audit.UnusedPin, "unused-pin", "warning"},
		{audit.InvalidFlag, "invalid-flag", "warning"},
		{audit.UnservedPins, "unserved-pins", "error"},
		{audit.PinsNotEmbedded, "pins-not-embedded", "warning"},
	} {
		rules = append(rules, fmt.Sprintf(`{"id":%q,"shortDescription":{"text":%[2]q},"fullDescription":{"text":%[2]q},"help":{"text":%[2]q},`+
			`"helpUri":%q,"defaultConfiguration":{"level":%q}}`, want.id, want.rule.Summary, guide+"#findings", want.level))
	}
	place := func(uri, region string) string {
		return `[{"physicalLocation":{"artifactLocation":{"uri":"` + uri + `","uriBaseId":"%SRCROOT%"},"region":{` + region + `}}}]`
	}
	want := `{"$schema":"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json","version":"2.1.0",` +
		`"runs":[{"tool":{"driver":{"name":"flagaudit","version":"v1.2.3","informationUri":"` + guide + `",` +
		`"rules":[` + strings.Join(rules, ",") + `]}},"columnKind":"utf16CodeUnits","results":[` +
		`{"ruleId":"fallback-differs","ruleIndex":0,"level":"error","message":{"text":"{{0}} \\[a\\](b). Remedy: mend."},` +
		`"locations":` + place("my%20app/%C3%A9%231.go", `"startLine":7,"startColumn":3`) +
		`,"relatedLocations":` + place("./a:pins.json", `"startLine":4`) + `},` +
		`{"ruleId":"unresolved","ruleIndex":5,"level":"warning","message":{"text":"m. Remedy: r."},` +
		`"locations":` + place("b.go", `"startLine":1`) + `}]}]}`
	if got := compact(t, func(w *bytes.Buffer) error { return report.CheckSARIF(w, result, "v1.2.3") }); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
