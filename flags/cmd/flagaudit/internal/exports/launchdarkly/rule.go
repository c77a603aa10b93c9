package launchdarkly

import (
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A rule serves a variation or a rollout. A flag's fallthrough is one without clauses.
type rule struct {
	Variation *int `json:"variation"`
	Rollout   struct {
		Variations []struct {
			Variation int     `json:"variation"`
			Weight    float64 `json:"weight"`
		} `json:"variations"`
	} `json:"rollout"`
	Clauses  []clause `json:"clauses"`
	Disabled bool     `json:"disabled"`
}

type clause struct {
	Attribute string            `json:"attribute"`
	Op        string            `json:"op"`
	Values    []flagvalue.Value `json:"values"`
	Negate    bool              `json:"negate"`
}

type segment struct {
	Rules   []rule `json:"rules"`
	Deleted bool   `json:"deleted"`
}

// broadSegments holds the keys of the segments that may hold nearly everybody.
type broadSegments map[string]bool

func (r rule) matching(broad broadSegments) audience.Share {
	switch {
	case r.Disabled:
		return audience.Share{}
	case len(r.Clauses) == 0:
		return audience.Everybody()
	case slices.ContainsFunc(r.Clauses, func(c clause) bool { return !c.isBroad(broad) }):
		return audience.Targeted()
	}
	return audience.Unknown("one of its rules, or a prerequisite's, may match nearly everybody")
}

func (c clause) isBroad(broad broadSegments) bool {
	if c.Op == "segmentMatch" && !c.Negate {
		return slices.ContainsFunc(c.segments(), func(key string) bool { return broad[key] })
	}
	return c.Negate || c.Attribute == "kind" || c.Attribute == "/kind"
}

func (c clause) segments() []string {
	if c.Op != "segmentMatch" {
		return nil
	}
	var keys []string
	for _, value := range c.Values {
		if key, ok := value.(string); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// findBroad returns the segments with a rule whose clauses are all broad. As
// segments name each other, it spreads from those found to those that name them.
func findBroad(segments map[string]segment) broadSegments {
	type openRule struct {
		segment string
		narrow  map[int]bool // the clauses not yet known to be broad
	}
	type mention struct {
		rule   *openRule
		clause int
	}
	mentions := map[string][]mention{}
	var found []string
	for key, s := range segments {
		if s.Deleted {
			continue
		}
		for _, r := range s.Rules {
			open := &openRule{key, map[int]bool{}}
			for i, c := range r.Clauses {
				if c.isBroad(nil) {
					continue
				}
				open.narrow[i] = true
				for _, named := range c.segments() {
					mentions[named] = append(mentions[named], mention{open, i})
				}
			}
			if len(open.narrow) == 0 {
				found = append(found, key)
			}
		}
	}
	broad := broadSegments{}
	for ; len(found) > 0; found = found[1:] {
		key := found[0]
		if broad[key] {
			continue
		}
		broad[key] = true
		for _, m := range mentions[key] {
			delete(m.rule.narrow, m.clause)
			if len(m.rule.narrow) == 0 {
				found = append(found, m.rule.segment)
			}
		}
	}
	return broad
}
