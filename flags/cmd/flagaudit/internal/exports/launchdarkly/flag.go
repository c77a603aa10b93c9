package launchdarkly

import (
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A project is one environment's flags and segments.
type project struct {
	flags    map[string]*flag
	segments map[string]segment
}

// A flag is an entry of SDK data. REST has the same fields for each environment,
// but keeps the variations apart.
type flag struct {
	Variations    []flagvalue.Value `json:"variations"`
	Deleted       bool              `json:"deleted"`
	Archived      bool              `json:"archived"`
	On            bool              `json:"on"`
	OffVariation  *int              `json:"offVariation"`
	Prerequisites []prerequisite    `json:"prerequisites"`
	Targets       []target          `json:"targets"`
	KindTargets   []target          `json:"contextTargets"`
	Rules         []rule            `json:"rules"`
	Fallthrough   rule              `json:"fallthrough"`
}

type prerequisite struct {
	Key       string `json:"key"`
	Variation int    `json:"variation"`
}

type target struct {
	Values    []string `json:"values"`
	Variation int      `json:"variation"`
}

// A tally divides the users among the indexes of a flag's variations.
type tally = audience.Tally[int]

// noVariation is the index of the users who get the caller's default.
const noVariation = -1

func (f *flag) index(variation *int) int {
	if variation == nil || *variation < 0 || *variation >= len(f.Variations) {
		return noVariation
	}
	return *variation
}

func (f *flag) serves(index int) exports.Outcome {
	if index == noVariation {
		return exports.Caller()
	}
	return exports.One(f.Variations[index])
}

// divide says who gets which variation, given the users who pass the flag's
// switch and prerequisites.
func (f *flag) divide(passing audience.Share, broad broadSegments) *tally {
	var t tally
	t.Add(f.index(f.OffVariation), passing.Not())
	for _, target := range slices.Concat(f.Targets, f.KindTargets) {
		// LaunchDarkly keeps empty targets, to record their order.
		if len(target.Values) > 0 {
			t.Add(f.index(&target.Variation), passing.And(audience.Targeted()))
		}
	}
	rest := passing
	for _, r := range f.Rules {
		matching := r.matching(broad)
		f.serve(&t, r, rest.And(matching))
		rest = rest.And(matching.Not())
	}
	f.serve(&t, f.Fallthrough, rest)
	return &t
}

func (f *flag) serve(t *tally, r rule, users audience.Share) {
	buckets := r.Rollout.Variations
	if r.Variation != nil || len(buckets) == 0 {
		t.Add(f.index(r.Variation), users)
		return
	}
	const whole = 100000
	var sum, covered float64
	for i, bucket := range buckets {
		sum += bucket.Weight
		end := max(covered, min(sum, whole))
		if i == len(buckets)-1 {
			end = whole
		}
		t.Add(f.index(&bucket.Variation), users.Times(audience.Fraction((end-covered)/whole)))
		covered = end
	}
}
