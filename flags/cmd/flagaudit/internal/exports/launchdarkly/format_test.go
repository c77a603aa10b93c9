package launchdarkly

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

var reader = readertest.Reader{Format: Format}

func TestRecognisesItsOwnSamplesAlone(t *testing.T) { reader.CheckSamples(t) }

const (
	onInFull  = `{"on":true,"archived":false,"rules":[],"offVariation":1,"fallthrough":{"variation":0}}`
	offInFull = `{"on":false,"rules":[],"offVariation":1,"fallthrough":{"variation":0}}`
	inProd    = `"production":` + onInFull
)

func restItem(fields, environments string) string {
	return `{` + fields + `,"variations":[{"_id":"x","value":true},{"_id":"y","value":false}],"environments":{` + environments + `}}`
}

func restPage(total int, next string, items ...string) string {
	links := `"self":{"href":"/api/v2/flags/shop"}`
	if next != "" {
		links += `,"next":{"href":"` + next + `"}`
	}
	return fmt.Sprintf(`{"items":[%s],"totalCount":%d,"_links":{%s}}`+"\n", strings.Join(items, ","), total, links)
}

func twoPages() string {
	const needsParent = `"production":{"on":true,"rules":[],"offVariation":1,"fallthrough":{"variation":0},"prerequisites":[{"key":"parent","variation":0}]}`
	return restPage(4, "/next",
		restItem(`"key":"child"`, needsParent+`,"test":`+offInFull),
		restItem(`"key":"old","archived":true`, ""),
	) + restPage(4, "",
		restItem(`"_key":"parent"`, inProd+`,"test":`+offInFull),
		restItem(`"key":"shelved"`, `"production":{"archived":true},"test":`+onInFull),
	)
}

func TestREST(t *testing.T) {
	readertest.WantOutcomes(t, reader.MustReadIn(t, twoPages(), "production"), map[string]string{"child": "one true", "parent": "one true"})
	readertest.WantOutcomes(t, reader.MustReadIn(t, twoPages(), "test"), map[string]string{"child": "one false", "parent": "one false", "shelved": "one true"})
	readertest.WantOutcomes(t, reader.MustReadIn(t, restPage(1, "", restItem(`"key":"f"`, inProd)), ""), map[string]string{"f": "one true"})
	readertest.WantOutcomes(t, reader.MustReadIn(t, restPage(0, ""), ""), nil)
}

func TestFlagValues(t *testing.T) {
	text := "flagValues:\n  limit: 3\n  unset: null\n---\n" + flagsOf(child("f", "limit"))
	readertest.WantOutcomes(t, reader.MustReadIn(t, text, ""), map[string]string{"limit": "one 3", "unset": "caller", "f": `one "a"`})
}

func TestRefusals(t *testing.T) {
	f, g := restItem(`"key":"f"`, inProd), restItem(`"key":"g"`, `"test":`+onInFull)
	for _, c := range []struct{ text, environment, want string }{
		{`{"code":"unauthorized"}`, "", `no "flags", "flagValues" or "items"`},
		{`[1]`, "", `no "flags", "flagValues" or "items"`},
		{`{"flags":[]}`, "", `"flags"`},
		{`{"flags":{"f":null}}`, "", `flag "f": it is not an object`},
		{`{"flags":{"f":{"on":true}}}`, "", `flag "f" has no "variations"`},
		{`{"flags":{"f":{"on":"yes","variations":[1]}}}`, "", `flag "f": field "on"`},
		{flagsOf(entry("f", `"offVariation":0.5`)), "", `flag "f": field "offVariation"`},
		{`{"flags":{` + entry("f", toA) + `},"flagValues":{"f":1}}`, "", `flag "f" occurs twice`},
		{`{"flagValues":{"f":1}} {"flagValues":{"f":1}}`, "", `flag "f" occurs twice`},
		{`{"flags":{},"segments":{"s":{"rules":1}}}`, "", `segment "s"`},
		{restPage(2, "", f), "", "holds 1 of 2 flags"},
		{restPage(1, "/next", f), "", "the last one links to another"},
		{restPage(2, "/next", f) + restPage(2, "", f), "", `flag "f" occurs twice`},
		{restPage(1, "", `{"name":"F"}`), "", "item 1 is not a flag with a key"},
		{restPage(1, "", `{"key":"f","variations":[true]}`), "", `flag "f": field "variations`},
		{restPage(1, "", restItem(`"key":"f"`, "")), "", "env=ENVIRONMENT&summary=0"},
		{restPage(1, "", restItem(`"key":"f"`, `"production":{"on":false,"_summary":{}}`)), "", `flag "f" is a summary`},
		{restPage(2, "", f, g), "", "--environment"},
		{restPage(2, "", f, g), "production", `flag "g" has no settings for environment "production"`},
		{restPage(1, "", f), "staging", `no environment "staging"`},
	} {
		reader.WantError(t, c.text, exports.Options{Environment: c.environment}, c.want)
	}
}

func TestLeavesLookalikesAlone(t *testing.T) {
	for _, text := range []string{
		`{"flags":{}}`, `{"items":[]}`, `{"items":[{"key":"a"}],"totalCount":1}`, `{"flagValues":true}`, `[]`,
		`{"flags":{"variations":{"on":true},"defaultRule":{"variation":"on"}}}`,
	} {
		if reader.Recognises(text) {
			t.Errorf("%s is recognised", text)
		}
	}
}

func TestSamples(t *testing.T) {
	all := map[string]string{"flag1": `one "on"`, "flag2": `one "value2"`}
	for name, want := range map[string]map[string]string{
		"all-properties.json": all,
		"all-properties.yml":  all,
		"value-only.json":     {"flag2": `one "value2"`},
		"targets-without-fallthrough.json": {
			"mtls_enabled": "unknown", "dataplane_generation": "varies null", "global_discount_pct": "varies null",
			"abuse_risk_weight": "varies null", "rate_limit_config": "unknown",
		},
	} {
		t.Run(name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustReadIn(t, readertest.Sample(t, "launchdarkly/"+name), ""), want)
		})
	}
}

func FuzzRead(f *testing.F) {
	f.Add(twoPages(), "production")
	f.Add(flagsOf(child("f", "p", "q"), child("q", "p", "f"), entry("p", ruled(negated, rollout(1, 2))+split(60000, 40000))), "")
	f.Add(`{"flagValues":{"f":[1.5]},"segments":{"s":{"rules":[{"clauses":[{"op":"segmentMatch","values":["s"]}]}]}}}`, "")
	f.Fuzz(func(t *testing.T, text, environment string) {
		reader.CheckAnyInput(t, text, exports.Options{Environment: environment})
	})
}
