package goff

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// applySchedule merges the steps that are due into a flag that loads.
func (f *flag) applySchedule(now time.Time) {
	due := slices.DeleteFunc(f.steps, func(s step) bool { return s.date == nil || s.date.After(now) })
	slices.SortStableFunc(due, func(a, b step) int { return a.date.Compare(b.date.Time) })

	position := map[text]int{}
	for i, r := range f.Targeting {
		position[r.Name] = i
	}
	for _, s := range due {
		for _, update := range s.Targeting {
			if i, known := position[update.Name]; known && update.Name != "" {
				f.Targeting[i].merge(update)
				continue
			}
			position[update.Name] = len(f.Targeting)
			f.Targeting = append(f.Targeting, update)
		}
		if s.DefaultRule != nil {
			f.DefaultRule.merge(*s.DefaultRule)
		}
		maps.Copy(f.Variations, s.Variations)
		f.Disable = cmp.Or(s.Disable, f.Disable)
		f.Experimentation.Start = cmp.Or(s.Experimentation.Start, f.Experimentation.Start)
		f.Experimentation.End = cmp.Or(s.Experimentation.End, f.Experimentation.End)
	}
}

func (r *rule) merge(update rule) {
	r.Query = cmp.Or(update.Query, r.Query)
	r.Disable = cmp.Or(update.Disable, r.Disable)
	r.Variation = cmp.Or(update.Variation, r.Variation)
	if update.Progressive != nil {
		r.Progressive = cmp.Or(r.Progressive, &progressive{})
		r.Progressive.Initial.merge(update.Progressive.Initial)
		r.Progressive.End.merge(update.Progressive.End)
	}
	if r.Percentage == nil {
		r.Percentage = map[text]float64{}
	}
	for name, percentage := range update.Percentage {
		if percentage < 0 {
			delete(r.Percentage, name)
		} else {
			r.Percentage[name] = percentage
		}
	}
}

func (m *milestone) merge(update milestone) {
	m.Variation = cmp.Or(update.Variation, m.Variation)
	m.Percentage = cmp.Or(update.Percentage, m.Percentage)
	m.Date = cmp.Or(update.Date, m.Date)
}
