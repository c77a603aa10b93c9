package flagsmith

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

type segment struct {
	Rules  []rule            `json:"rules"`
	States []json.RawMessage `json:"feature_states"`
}

// A rule matches if its conditions do, as Type says, and its Rules too.
type rule struct {
	Type       string      `json:"type"`
	Conditions []condition `json:"conditions"`
	Rules      []rule      `json:"rules"`
}

// A reach bounds the percentage of untargeted users that a segment matches.
// Percentage splits within one segment share a hash, so they nest.
type reach struct {
	least, most float64
	anybody     bool   // targeted users count
	why         string // least and most differ
}

var everybody = reach{least: 100, most: 100, anybody: true}

func reachOf(users audience.Share) reach {
	switch {
	case users.IsEverybody():
		return everybody
	case users.MayExceedHalf():
		return reach{most: 100, anybody: true, why: users.WhyUnknown()}
	}
	return reach{anybody: !users.IsNobody()}
}

func (r reach) and(other reach) reach {
	return reach{min(r.least, other.least), min(r.most, other.most), r.anybody && other.anybody, cmp.Or(r.why, other.why)}
}

func (r reach) or(other reach) reach {
	return reach{max(r.least, other.least), max(r.most, other.most), r.anybody || other.anybody, cmp.Or(r.why, other.why)}
}

// not is known only of nobody and everybody, since the rest of a split does not nest.
func (r reach) not() reach {
	if !r.anybody || r.least == 100 {
		return reachOf(audience.If(!r.anybody))
	}
	return reach{most: 100, anybody: true, why: cmp.Or(r.why, "a NONE rule may match most users")}
}

func (s segment) reach(ctx context) reach {
	if len(s.Rules) == 0 {
		return reach{}
	}
	return rule{Rules: s.Rules}.reach(ctx)
}

func (r rule) reach(ctx context) reach {
	var conditions, inner []reach
	for _, c := range r.Conditions {
		conditions = append(conditions, c.reach(ctx))
	}
	for _, sub := range r.Rules {
		inner = append(inner, sub.reach(ctx))
	}
	// Older clients want all sub-rules to match, and newer ones apply the rule's type to them.
	older, newer := combine("ALL", inner), combine(r.Type, inner)
	either := older.or(newer)
	if either.least = min(older.least, newer.least); either.least < either.most {
		either.why = cmp.Or(either.why, "clients differ on the sub-rules of an ANY or NONE rule")
	}
	return combine(r.Type, conditions).and(either)
}

func combine(ruleType string, parts []reach) reach {
	all, some := everybody, reach{}
	for _, part := range parts {
		all, some = all.and(part), some.or(part)
	}
	switch {
	case len(parts) > 0 && ruleType == "ANY":
		return some
	case ruleType == "NONE":
		return some.not()
	}
	return all
}

func (c condition) reach(ctx context) reach {
	if c.Operator != "PERCENTAGE_SPLIT" {
		return reachOf(c.meeting(ctx))
	}
	percentage, err := strconv.ParseFloat(compare.Text(c.Value), 64)
	if err != nil || !(percentage > 0) {
		return reach{}
	}
	if name := attributeName(c.property()); name != "" && name != "targetingKey" {
		return reachOf(audience.Unknown("a percentage split hashes a trait, which calls may lack or share"))
	}
	return everybody.and(reach{least: percentage, most: percentage, anybody: true})
}
