package goff

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func (f *flag) serve(now time.Time) exports.Flag {
	if !f.loads() {
		return exports.Flag{Outcome: exports.Caller()}
	}
	f.applySchedule(now)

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
	served.Outcome = f.outcome(names, now)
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

func (s *settings) outcome(variations variationOutcomes, now time.Time) exports.Outcome {
	start, end := s.Experimentation.Start, s.Experimentation.End
	if orZero(s.Disable) || start != nil && now.Before(start.Time) || end != nil && now.After(end.Time) {
		return exports.Caller()
	}
	var targeted []exports.Outcome
	for _, r := range s.Targeting {
		switch {
		case orZero(r.Disable):
		case strings.TrimSpace(string(orZero(r.Query))) == "":
			return r.outcome(variations, now).Except(targeted...)
		default:
			targeted = append(targeted, r.outcome(variations, now))
		}
	}
	return s.DefaultRule.outcome(variations, now).Except(targeted...)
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
