package unleash

import (
	"encoding/json"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Where the reader says that everybody gets the same, every case of Unleash's
// conformance suite must expect that.
func TestConformanceSamples(t *testing.T) {
	// The counts are of the cases that such an outcome decides.
	for name, want := range map[string]int{
		"01-simple-examples": 4, "10-flexible-rollout-strategy": 2, "15-global-constraints": 1,
		"16-strategy-variants": 3, "17-dependent-features": 35,
	} {
		t.Run(name, func(t *testing.T) {
			text := readertest.Sample(t, "unleash/"+name+".json")
			flags := reader.MustReadIn(t, text, "")
			var suite struct {
				Tests []struct {
					ToggleName     string
					ExpectedResult bool
				}
				VariantTests []struct {
					ToggleName     string
					ExpectedResult variant
				}
			}
			if err := json.Unmarshal([]byte(text), &suite); err != nil {
				t.Fatal(err)
			}
			decided := 0
			check := func(key string, callType flagvalue.Type, expected exports.Outcome) {
				f, held := flags[key]
				if got := f.ByType[callType]; held && got.Serves != exports.ServesVaries {
					decided++
					if got != expected {
						t.Errorf("%s as %s: got %s, want %s", key, callType, readertest.Describe(got), readertest.Describe(expected))
					}
				}
			}
			for _, c := range suite.Tests {
				check(c.ToggleName, flagvalue.Boolean, exports.One(c.ExpectedResult))
			}
			for _, c := range suite.VariantTests {
				expected := exports.One(c.ExpectedResult.Payload.Value)
				if c.ExpectedResult.Name == "disabled" {
					expected = exports.Caller()
				}
				check(c.ToggleName, flagvalue.String, expected)
			}
			if decided != want {
				t.Errorf("%d cases are decided, want %d", decided, want)
			}
		})
	}
}

func TestSamples(t *testing.T) {
	for _, c := range []struct {
		name, environment string
		want              map[string]string
	}{
		{"unleash/01-simple-examples.json", "", map[string]string{"Feature.A": "one true", "Feature.B": "one false", "Feature.C": "one true"}},
		{"unleash/10-flexible-rollout-strategy.json", "", map[string]string{
			"Feature.flexibleRollout.100": "one true", "Feature.flexibleRollout.10": "varies false", "Feature.flexibleRollout.0": "one false",
			"Feature.flexibleRollout.userId.55": "unknown", "Feature.flexibleRollout.sessionId.42": "varies false",
		}},
		{"unleash/15-global-constraints.json", "", map[string]string{
			"F9.globalSegmentOn": "unknown", "F9.globalSegmentOff": "unknown", "F9.globalSegmentAndConstraint": "unknown",
			"F9.withMissingSegment": "one false", "F9.withSeveralConstraintsAndSegments": "unknown",
		}},
		{"unleash-export/batch-export.json", "", map[string]string{"first_feature": "unknown"}},
		{"unleash-export/state-v2.json", "", map[string]string{
			"this-is-fun": "one true", "version.three.seventeen": "one true", "in-another-project": "varies false",
			"with-constraints": "varies false", "another-toggle": "varies false", "toggle-created-in-4-1": "unknown",
		}},
		{"unleash-export/state-v3.json", "production", map[string]string{"test-variants-postman": "one false"}},
		{"unleash-export/state-v3.json", "development", map[string]string{"test-variants-postman": "one true"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			readertest.WantOutcomes(t, reader.MustReadIn(t, readertest.Sample(t, c.name), c.environment), c.want)
		})
	}
}
