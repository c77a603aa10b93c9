package unleash

import (
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

var reader = readertest.Reader{Format: Format}

func TestRecognisesItsOwnSamplesAlone(t *testing.T) { reader.CheckSamples(t) }

const stateExport = `{"version":4,
"features":[{"name":"plain","variants":[{"name":"v","weight":1,"payload":{"value":"flag's"}}]},
	{"name":"segmented"},{"name":"new"},{"name":"old","archived":true},{"name":"older","archivedAt":"2024-01-01T00:00:00Z"}],
"environments":[{"name":"dev"},{"name":"prod"}],
"featureEnvironments":[
	{"featureName":"plain","environment":"dev","enabled":true},
	{"featureName":"plain","environment":"prod","enabled":true,"variants":[{"name":"v","weight":1,"payload":{"value":"prod's"}}]},
	{"featureName":"segmented","environment":"dev","enabled":false},
	{"featureName":"segmented","environment":"prod","enabled":true},
	{"featureName":"new","environment":"dev","enabled":true},
	{"featureName":"old","environment":"prod","enabled":true}],
"featureStrategies":[
	{"id":"1","featureName":"plain","environment":"dev","strategyName":"userWithId","parameters":{"userIds":"7, 8"}},
	{"id":"2","featureName":"segmented","environment":"prod","strategyName":"default"},
	{"id":"3","featureName":"segmented","environment":"prod","strategyName":"default","disabled":true}],
"segments":[{"id":1,"constraints":[` + byUser + `]}],
"featureStrategySegments":[{"featureStrategyId":"2","segmentId":1}]}`

const batchExport = `{"features":[{"name":"ordered"},{"name":"segmented"},{"name":"child"},{"name":"orphan"}],
"featureEnvironments":[
	{"featureName":"ordered","environment":"prod","enabled":true},{"featureName":"segmented","environment":"prod","enabled":true},
	{"featureName":"child","environment":"prod","enabled":true},{"featureName":"orphan","environment":"prod","enabled":true}],
"featureStrategies":[
	{"featureName":"ordered","name":"default","sortOrder":2},
	{"featureName":"ordered","name":"default","sortOrder":1,"parameters":{"groupId":"g"},"variants":[{"name":"v","weight":1,"payload":{"value":"first"}}]},
	{"featureName":"segmented","name":"default","segments":[1]}],
"segments":[{"id":1,"name":"beta"}],
"dependencies":[{"feature":"child","dependencies":[{"feature":"ordered","enabled":false}]},{"feature":"orphan","dependencies":[{"feature":"elsewhere"}]}]}`

func TestExports(t *testing.T) {
	batch := map[string]string{"ordered": "one true", "segmented": "unknown", "child": "one false", "orphan": "unknown"}
	for name, c := range map[string]struct {
		text, environment string
		want              map[string]string
		key, payload      string
	}{
		"state, prod": {stateExport, "prod", map[string]string{"plain": "one true", "segmented": "varies false", "new": "one false"}, "plain", "prod's"},
		"state, dev":  {stateExport, "dev", map[string]string{"plain": "varies false", "segmented": "one false", "new": "one true"}, "plain", ""},
		"batch":       {batchExport, "", batch, "ordered", "first"},
		"two batches": {strings.ReplaceAll(batchExport, `"prod"`, `"dev"`) + "\n" + batchExport, "prod", batch, "ordered", "first"},
	} {
		t.Run(name, func(t *testing.T) {
			flags := reader.MustReadIn(t, c.text, c.environment)
			readertest.WantOutcomes(t, flags, c.want)
			if got, _ := flags[c.key].ByType[flagvalue.String].Value.(string); got != c.payload {
				t.Errorf("%s has payload %q, want %q", c.key, got, c.payload)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	const on = `{"featureName":"f","environment":"prod","enabled":true}`
	export := func(environments, strategies string) string {
		return `{"features":[{"name":"f"}],"featureEnvironments":[` + environments + `],"featureStrategies":[` + strategies + `]}`
	}
	const row = `{"id":"1","featureName":"f","name":"default"}`
	for _, c := range []struct{ text, environment, want string }{
		{`{"name":"AuthenticationRequired"}`, "", `no list of "features"`},
		{`[]`, "", `no list of "features"`},
		{client(`null`), "", "feature 1 is not a flag with a name"},
		{client(`{"name":"f","environments":[]}`), "", `flag "f" has no "enabled"`},
		{client(`{"enabled":"yes","name":"f"}`), "", `flag "f": field "enabled"`},
		{client(enabled("f", ""), enabled("f", "")), "", `flag "f" occurs twice`},
		{client(enabled("f", "")) + client(enabled("f", "")), "", `flag "f" occurs twice`},
		{client(enabled("f", "{}")), "", `flag "f" has a strategy without a name`},
		{client(enabled("f", "", `"dependencies":[{}]`)), "", `flag "f" has a dependency without`},
		{client(enabled("f", "", variants(`{"payload":{"value":1}}`))), "", `flag "f": field "variants`},
		{`{"features":[],"segments":[{"id":1},{"id":1}]}`, "", "segment 1 occurs twice"},
		{`{"features":[],"featureStrategies":{}}`, "", `field "featureStrategies"`},
		{stateExport, "", "choose one with --environment"},
		{batchExport, "dev", `no environment "dev"`},
		{`{"features":[{"name":"f"}],"featureStrategies":[],"environments":[{"name":"prod"}]}`, "", "no environment"},
		{`{"features":[{"name":"f"}],"featureEnvironments":[` + on + `]}`, "", `lacks "featureStrategies"`},
		{export(on+","+on, ""), "", `flag "f" occurs twice in environment "prod"`},
		{export(`{"featureName":"f","environment":"prod"}`, ""), "", `flag "f" lacks`},
		{export(on, `{"name":"default"}`), "", `entry 1 of featureStrategies has no "featureName"`},
		{export(on, `{"featureName":"f","constraints":{}}`), "", `flag "f" in featureStrategies: field "constraints"`},
		{export(on, row+","+row), "", `flag "f": strategy "1" occurs twice`},
	} {
		reader.WantError(t, c.text, exports.Options{Environment: c.environment}, c.want)
	}
}

func TestLeavesLookalikesAlone(t *testing.T) {
	for _, text := range []string{`{"features":[]}`, `{"features":["a"],"version":1}`, `{"features":[{"name":"a"}]}`, `{"state":"on"}`, `[]`} {
		if reader.Recognises(text) {
			t.Errorf("%s is recognised", text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(stateExport, "prod")
	f.Add(batchExport, "")
	f.Add(client(
		enabled("p", flexible("60", "tenant", variants(carrying("1", 2), carrying("b", 1)))+`,{"name":"default","segments":[1]}`),
		enabled("f", onlyUser, `"dependencies":[{"feature":"p","variants":["b"]}]`),
	), "")
	f.Fuzz(func(t *testing.T, text, environment string) {
		reader.CheckAnyInput(t, text, exports.Options{Environment: environment})
	})
}
