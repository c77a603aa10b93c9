package launchdarkly

import (
	"cmp"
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

	mistake string // a field in the wrong letter case
}

type prerequisite struct {
	Key       string `json:"key"`
	Variation int    `json:"variation"`
}

type target struct {
	ContextKind string `json:"contextKind"`
	Values      []any  `json:"values"`
	Variation   int    `json:"variation"`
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
func (f *flag) divide(passing audience.Share, m *matcher) *tally {
	var t tally
	t.Add(f.index(f.OffVariation), passing.Not())
	rest := passing
	f.Fallthrough.Clauses, f.Fallthrough.Disabled = nil, false
	for _, target := range f.orderedTargets() {
		if rest.IsNobody() {
			return &t
		}
		matching := m.listed(target.ContextKind, target.Values)
		t.Add(f.index(&target.Variation), rest.And(matching))
		rest = rest.And(matching.Not())
	}
	for _, r := range append(slices.Clone(f.Rules), f.Fallthrough) {
		if rest.IsNobody() {
			return &t
		}
		matching := m.rule(r)
		f.serve(&t, r, rest.And(matching), m)
		rest = rest.And(matching.Not())
	}
	return &t
}

// orderedTargets puts the users' targets in the places that contextTargets keeps for them.
func (f *flag) orderedTargets() []target {
	if len(f.KindTargets) == 0 {
		return f.Targets
	}
	users := map[int][]any{}
	for _, t := range slices.Backward(f.Targets) {
		users[t.Variation] = t.Values
	}
	ordered := slices.Clone(f.KindTargets)
	for i, t := range ordered {
		if cmp.Or(t.ContextKind, userKind) == userKind && len(t.Values) == 0 {
			ordered[i].Values = users[t.Variation]
			delete(users, t.Variation)
		}
	}
	return ordered
}

func (f *flag) serve(t *tally, r rule, users audience.Share, m *matcher) {
	buckets := r.Rollout.Variations
	if r.Variation != nil || len(buckets) == 0 {
		t.Add(f.index(r.Variation), users)
		return
	}
	if r.Rollout.Kind == "experiment" {
		r.Rollout.BucketBy = ""
	}
	hashed, name := m.hashing(r.Rollout.ContextKind, r.Rollout.BucketBy)
	var sum, covered float64
	for i, bucket := range buckets {
		sum += bucket.Weight
		end := max(covered, min(sum, wholeWeight))
		if i == len(buckets)-1 {
			end = wholeWeight
		}
		inBucket := hashed.Times(audience.Bucket(name, (end-covered)/wholeWeight))
		if covered == 0 && end > 0 {
			t.Add(f.index(&bucket.Variation), users.And(hashed.Not()))
		}
		t.Add(f.index(&bucket.Variation), users.Times(inBucket))
		covered = end
	}
}
