package goff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/logic"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// whyDropped says why the service does not keep the flag, and is empty if it
// does. It checks the flag as written, before any scheduled step.
func (s *settings) whyDropped() string {
	if !ofOneType(s.Variations) {
		return "its variations are missing, null or of several types"
	}
	if s.DefaultRule == nil {
		return "it has no defaultRule"
	}
	if why := s.whyUnservable(s.DefaultRule); why != "" {
		return "its defaultRule " + why
	}
	named := map[text]bool{}
	for i, r := range s.Targeting {
		if r.Name != "" && named[r.Name] {
			return fmt.Sprintf("two of its rules are named %.60q", r.Name)
		}
		named[r.Name] = true
		if why := cmp.Or(whyBadQuery(r.Query), s.whyUnservable(&r)); why != "" && !orZero(r.Disable) {
			return fmt.Sprintf("its targeting rule %d %s", i+1, why)
		}
	}
	return ""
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

func whyBadQuery(query *text) string {
	if query == nil {
		return "has no query"
	}
	rule, _ := jsonLogic(*query)
	if operator, _, found := logic.Find(rule, logic.Rules{}.Lacks); found {
		return fmt.Sprintf("has the unknown JsonLogic operator %.60q", operator)
	}
	return ""
}

func (s *settings) whyUnservable(r *rule) string {
	if r.Percentage == nil && r.Progressive == nil {
		return s.lacks(r.Variation)
	}
	sum := 0.0
	for _, name := range slices.Sorted(maps.Keys(r.Percentage)) {
		if why := s.lacks(&name); why != "" {
			return why
		}
		sum += r.Percentage[name]
	}
	switch p := r.Progressive; {
	case r.Percentage != nil && sum == 0:
		return "has percentages that add up to zero"
	case p == nil:
		return ""
	case orZero(p.Initial.Percentage) > orZero(p.End.Percentage):
		return "has a progressiveRollout whose end percentage is below its first"
	default:
		return cmp.Or(s.lacks(p.Initial.Variation), s.lacks(p.End.Variation))
	}
}

func (s *settings) lacks(variation *text) string {
	switch {
	case variation == nil:
		return "names no variation"
	case s.Variations[*variation] == nil:
		return fmt.Sprintf("names the unknown variation %.60q", *variation)
	}
	return ""
}
