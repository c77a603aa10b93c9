package flagsmith

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

type segment struct {
	Rules  []rule            `json:"rules"`
	States []json.RawMessage `json:"feature_states"`
}

// A rule matches if its conditions do, as Type says, and all of its Rules too.
type rule struct {
	Type       string      `json:"type"`
	Conditions []condition `json:"conditions"`
	Rules      []rule      `json:"rules"`
}

type condition struct {
	Operator string          `json:"operator"`
	Value    flagvalue.Value `json:"value"`
}

// A reach bounds the percentage of users without traits that a segment matches.
// Percentage splits within one segment share a hash, so they nest.
type reach struct{ least, most float64 }

var (
	everybody   = reach{100, 100}
	perhapsMost = reach{0, 100}
)

func (r reach) and(other reach) reach {
	return reach{min(r.least, other.least), min(r.most, other.most)}
}

func (r reach) or(other reach) reach {
	return reach{max(r.least, other.least), max(r.most, other.most)}
}

func (s segment) reach() reach {
	if len(s.Rules) == 0 {
		return reach{}
	}
	return rule{Rules: s.Rules}.reach()
}

func (r rule) reach() reach {
	all, some := everybody, reach{}
	for _, c := range r.Conditions {
		all, some = all.and(c.reach()), some.or(c.reach())
	}
	matches := all
	switch {
	case len(r.Conditions) == 0:
	case r.Type == "ANY":
		matches = some
	case r.Type == "NONE":
		matches = perhapsMost
	}
	for _, inner := range r.Rules {
		matches = matches.and(inner.reach())
	}
	return matches
}

func (c condition) reach() reach {
	switch c.Operator {
	case "IS_NOT_SET":
		return perhapsMost
	case "PERCENTAGE_SPLIT":
		if percentage, err := strconv.ParseFloat(fmt.Sprint(c.Value), 64); err == nil && percentage > 0 {
			return everybody.and(reach{percentage, percentage})
		}
	}
	return reach{}
}
