package unleash

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// IsEdgeBootstrap reports whether doc is in Unleash Edge's short bootstrap form,
// which maps each key to "enabled" and perhaps "variant". [Format] reads it, but does
// not claim it, since a plain file of objects can look the same.
func IsEdgeBootstrap(doc document.Document) bool { return edgeFeatures(doc) != nil }

// edgeFeatures returns the features that Edge makes of the short form, or nil.
func edgeFeatures(doc document.Document) (features []json.RawMessage) {
	entries := document.Members(doc)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var short struct {
			Enabled *bool   `json:"enabled"`
			Variant *string `json:"variant"`
		}
		others := document.Members(entries[name])
		delete(others, "enabled")
		delete(others, "variant")
		if json.Unmarshal(entries[name], &short) != nil || short.Enabled == nil || len(others) > 0 {
			return nil
		}
		f := feature{Name: name, Enabled: short.Enabled}
		if short.Variant != nil {
			f.Variants = []variant{{Name: *short.Variant, Weight: 1}}
		}
		long, err := json.Marshal(f)
		if err != nil {
			return nil
		}
		features = append(features, long)
	}
	return features
}
