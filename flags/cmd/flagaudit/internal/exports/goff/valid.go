package goff

import (
	"reflect"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// loads reports whether the service keeps the flag. It checks the flag as
// written, before any scheduled step.
func (s *settings) loads() bool {
	if !ofOneType(s.Variations) || s.DefaultRule == nil || !s.canServe(s.DefaultRule) {
		return false
	}
	named := map[text]bool{}
	for _, r := range s.Targeting {
		if r.Name != "" && named[r.Name] {
			return false
		}
		named[r.Name] = true
		if !orZero(r.Disable) && (r.Query == nil || !s.canServe(&r)) {
			return false
		}
	}
	return true
}

func ofOneType(variations map[text]flagvalue.Value) bool {
	types := map[reflect.Type]bool{}
	for _, value := range variations {
		if value == nil {
			return false
		}
		types[reflect.TypeOf(value)] = true
	}
	return len(types) == 1
}

func (s *settings) canServe(r *rule) bool {
	if r.Percentage == nil && r.Progressive == nil {
		return s.has(r.Variation)
	}
	sum := 0.0
	for name, percentage := range r.Percentage {
		if !s.has(&name) {
			return false
		}
		sum += percentage
	}
	if r.Percentage != nil && sum == 0 {
		return false
	}
	p := r.Progressive
	return p == nil || s.has(p.Initial.Variation) && s.has(p.End.Variation) &&
		orZero(p.Initial.Percentage) <= orZero(p.End.Percentage)
}

func (s *settings) has(variation *text) bool {
	return variation != nil && s.Variations[*variation] != nil
}
