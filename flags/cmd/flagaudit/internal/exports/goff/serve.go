package goff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func (f *flag) serve(opts exports.Options, enrichment map[string]any) exports.Flag {
	if why := f.whyDropped(); why != "" {
		return exports.Flag{Outcome: exports.Caller(), Invalid: why + ", so the service drops it, and calls get their default"}
	}
	f.applySchedule(opts.Now)

	// Outcomes hold an index into Variants until the end, so that a large
	// value is not compared once for every rule that serves it.
	var served exports.Flag
	names := variationOutcomes{}
	firstWith := map[string]exports.Outcome{}
	for _, name := range slices.Sorted(maps.Keys(f.Variations)) {
		value := f.Variations[name]
		if value == nil {
			continue
		}
		key := flagvalue.Key(value)
		if _, seen := firstWith[key]; !seen {
			firstWith[key] = exports.One(len(served.Variants))
			served.Variants = append(served.Variants, value)
		}
		names[name] = firstWith[key]
	}
	served.Outcome, served.Invalid = f.outcome(names, opts, enrichment)
	if index, ok := served.Value.(int); ok {
		served.Value = served.Variants[index]
	}
	return served
}

type variationOutcomes map[text]exports.Outcome

func (v variationOutcomes) of(name text) exports.Outcome {
	if outcome, ok := v[name]; ok {
		return outcome
	}
	return exports.Caller()
}

func (s *settings) outcome(variations variationOutcomes, opts exports.Options, enrichment map[string]any) (outcome exports.Outcome, invalid string) {
	now, start, end := opts.Now, s.Experimentation.Start, s.Experimentation.End
	if orZero(s.Disable) || start != nil && now.Before(start.Time) || end != nil && now.After(end.Time) {
		return exports.Caller(), ""
	}
	known := func(name string) (any, bool) {
		if value, set := (exports.Options{Context: enrichment}).Attribute(name); set {
			return value, true
		}
		if _, given := opts.Context[name]; name == "key" && !given {
			name = "targetingKey"
		}
		return opts.Attribute(name)
	}
	var exceptions audience.Exceptions
	if s.BucketingKey != "" {
		having := audience.Having(opts, string(s.BucketingKey))
		if having.IsNobody() {
			return exports.Caller(), ""
		}
		exceptions.Add(having.Not(), exports.Caller())
	}
	serves := func(r *rule) exports.Outcome {
		outcome := r.outcome(variations, now)
		if why := audience.Bucket(cmp.Or(string(s.BucketingKey), "targetingKey"), 0.5).WhyUnknown(); why != "" && outcome.Serves == exports.ServesVaries {
			return exports.Unknown(why)
		}
		return outcome
	}
	for i, r := range s.Targeting {
		if orZero(r.Disable) {
			continue
		}
		users, wellFormed := matching(orZero(r.Query), known)
		if !wellFormed {
			invalid = fmt.Sprintf("the query of its targeting rule %d is malformed, so the service drops the flag or guesses at the query", i+1)
			return exports.Unknown(users.WhyUnknown()), invalid
		}
		if users.IsEverybody() {
			return exceptions.To(serves(&r)), ""
		}
		exceptions.Add(users, serves(&r))
	}
	return exceptions.To(serves(s.DefaultRule)), ""
}

func (r *rule) outcome(variations variationOutcomes, now time.Time) exports.Outcome {
	switch {
	case r.Progressive != nil:
		return r.Progressive.outcome(variations, now)
	case len(r.Percentage) > 0:
		var shares []exports.Share
		for _, name := range slices.Sorted(maps.Keys(r.Percentage)) {
			if r.Percentage[name] < 0 {
				return exports.Unknown("one of its percentages is negative")
			}
			shares = append(shares, exports.Share{Outcome: variations.of(name), Weight: r.Percentage[name]})
		}
		return exports.Split(shares, exports.Caller())
	case r.Variation != nil:
		return variations.of(*r.Variation)
	}
	return exports.Caller()
}

func (p *progressive) outcome(variations variationOutcomes, now time.Time) exports.Outcome {
	from, to := p.Initial, p.End
	if from.Date == nil || to.Date == nil || from.Variation == nil || to.Variation == nil || !to.Date.After(from.Date.Time) {
		return exports.Caller()
	}
	moved := p.percentageAt(now)
	return exports.Split([]exports.Share{
		{Outcome: variations.of(*from.Variation), Weight: 100 - moved},
		{Outcome: variations.of(*to.Variation), Weight: moved},
	}, exports.Caller())
}

// percentageAt returns the share of the end variation. The service counts whole seconds.
func (p *progressive) percentageAt(now time.Time) float64 {
	first, last := orZero(p.Initial.Percentage), orZero(p.End.Percentage)
	if last == 0 || last > 100 {
		last = 100
	}
	switch {
	case now.Before(p.Initial.Date.Time):
		return 0
	case !now.Before(p.End.Date.Time):
		return last
	}
	start := p.Initial.Date.Unix()
	progress := float64(now.Unix()-start) / float64(max(p.End.Date.Unix()-start, 1))
	return first + (last-first)*progress
}
