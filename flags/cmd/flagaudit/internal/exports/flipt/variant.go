package flipt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func (f *flag) serveVariants(segments segments, version formatVersion) (exports.Flag, error) {
	reaches, err := f.checkRules(segments)
	if err != nil {
		return exports.Flag{}, err
	}
	byType := map[flagvalue.Type]exports.Outcome{}
	for _, t := range []flagvalue.Type{flagvalue.String, flagvalue.Int, flagvalue.Float, flagvalue.Object} {
		a := newAnswers(f.Variants, t)
		if len(f.Variants) > 0 && !a.fits {
			continue
		}
		byType[t] = exports.Caller()
		if f.Enabled {
			byType[t] = a.resolve(a.inEitherOrder(f.Rules, reaches, version))
		}
	}
	return exports.Flag{Outcome: byType[flagvalue.String], ByType: byType}, nil
}

// checkRules returns the reach of each rule, or what Flipt would refuse the file for.
func (f *flag) checkRules(segments segments) ([]audience.Share, error) {
	known := map[text]bool{}
	for i, v := range f.Variants {
		switch {
		case v.Key == "":
			return nil, fmt.Errorf("entry %d of its variants has no key: give it one", i+1)
		case known[v.Key]:
			return nil, fmt.Errorf("its variant %q is defined twice: remove one", v.Key)
		}
		known[v.Key] = true
	}
	var reaches []audience.Share
	for _, r := range f.Rules {
		matches, err := segments.reachOf(r.Segment)
		if err != nil {
			return nil, err
		}
		reaches = append(reaches, matches)
		for _, d := range r.Distributions {
			if !known[d.Variant] {
				return nil, fmt.Errorf("it distributes to variant %q, which it lacks: add it, or correct the rule", d.Variant)
			}
		}
	}
	return reaches, nil
}

// as returns what the provider makes of v for a call of type t, or nil.
func (v variant) as(t flagvalue.Type) flagvalue.Value {
	switch t {
	case flagvalue.String:
		return string(v.Key)
	case flagvalue.Int:
		if whole, err := strconv.ParseInt(string(v.Key), 10, 64); err == nil {
			return json.Number(strconv.FormatInt(whole, 10))
		}
	case flagvalue.Float:
		if number, err := strconv.ParseFloat(string(v.Key), 64); err == nil {
			if written, err := json.Marshal(number); err == nil { // not NaN or infinite
				return json.Number(written)
			}
		}
	case flagvalue.Object:
		if object, ok := v.Attachment.(map[string]any); ok {
			return object
		}
	}
	return nil
}

// answers are what calls of one type get from each variant. Their outcomes hold an
// index into values, so that a large attachment is not compared once for every rule.
type answers struct {
	values        []flagvalue.Value
	byVariant     map[text]exports.Outcome
	unmatched     exports.Outcome // no rule matches
	undistributed exports.Outcome // a rule without distributions matches
	fits          bool            // some variant can answer the type
}

func newAnswers(variants []variant, t flagvalue.Type) *answers {
	a := &answers{byVariant: map[text]exports.Outcome{}, unmatched: exports.Caller()}
	seen := map[string]exports.Outcome{flagvalue.Key(nil): exports.Caller()}
	outcomeOf := func(v variant) exports.Outcome {
		value := v.as(t)
		key := flagvalue.Key(value)
		if _, ok := seen[key]; !ok {
			seen[key] = exports.One(len(a.values))
			a.values = append(a.values, value)
		}
		return seen[key]
	}
	a.undistributed = outcomeOf(variant{})
	for _, v := range variants {
		outcome := outcomeOf(v)
		a.byVariant[v.Key] = outcome
		a.fits = a.fits || outcome.Value != nil
		if v.Default {
			a.unmatched, a.undistributed = outcome, outcome
		}
	}
	return a
}

func (a *answers) resolve(outcome exports.Outcome) exports.Outcome {
	if index, ok := outcome.Value.(int); ok {
		outcome.Value = a.values[index]
	}
	return outcome
}

// inEitherOrder reads the rules by position, as Flipt's file storage does, and by
// rank, as Flipt 1 does after an import.
func (a *answers) inEitherOrder(rules []rule, reaches []audience.Share, version formatVersion) exports.Outcome {
	byPosition := a.ofRules(rules, reaches, version.scales())
	order := make([]int, len(rules))
	for i := range order {
		order[i] = i
	}
	rank := func(i int) int { return cmp.Or(rules[i].Rank, i+1) }
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(rank(i), rank(j)) })
	if version.scales() || slices.IsSorted(order) {
		return byPosition
	}
	var rankedRules []rule
	var rankedReaches []audience.Share
	for _, i := range order {
		rankedRules, rankedReaches = append(rankedRules, rules[i]), append(rankedReaches, reaches[i])
	}
	byRank := a.ofRules(rankedRules, rankedReaches, false)
	if !sameMajority(byPosition, byRank) {
		return exports.Unknown("its rules are not in the order of their ranks, and Flipt goes by either")
	}
	return byPosition.Except(byRank)
}

// sameMajority is for outcomes that hold an index.
func sameMajority(a, b exports.Outcome) bool { return a.Value == b.Value && a.Unknown == b.Unknown }

func (a *answers) ofRules(rules []rule, reaches []audience.Share, scales bool) exports.Outcome {
	var targeted audience.Exceptions
	for i, r := range rules {
		if reaches[i].IsEverybody() {
			return targeted.To(a.ofRule(r, scales))
		}
		targeted.Add(reaches[i], a.ofRule(r, scales))
	}
	return targeted.To(a.unmatched)
}

func (a *answers) ofRule(r rule, scales bool) exports.Outcome {
	var scaled, unscaled []exports.Share
	left := 100.0
	for _, d := range r.Distributions {
		if d.Rollout > 0 {
			scaled = append(scaled, exports.Share{Outcome: a.byVariant[d.Variant], Weight: d.Rollout})
			unscaled = append(unscaled, exports.Share{Outcome: a.byVariant[d.Variant], Weight: min(d.Rollout, left)})
			left -= d.Rollout
		}
	}
	ifScaled := exports.Split(scaled, a.undistributed)
	const bucket = 0.1 // the smallest share that Flipt tells apart
	if scales || len(scaled) == 0 || -bucket < left && left < bucket {
		return ifScaled
	}
	ifUnscaled := exports.Split(append(unscaled, exports.Share{Outcome: a.unmatched, Weight: left}), a.unmatched)
	if !sameMajority(ifUnscaled, ifScaled) {
		return exports.Unknown("its distributions do not add up to 100, and only Flipt 2.9 and later scale them")
	}
	return ifScaled.Except(ifUnscaled)
}
