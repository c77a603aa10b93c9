package launchdarkly

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

const userKind = "user"

type clause struct {
	ContextKind string `json:"contextKind"`
	Attribute   string `json:"attribute"`
	Op          string `json:"op"`
	Values      []any  `json:"values"`
	Negate      bool   `json:"negate"`
}

type operator struct {
	test  audience.Test
	holds func(given, value any) bool
}

var operators = map[string]operator{
	"in":                 {audience.Equals, flagvalue.Equal},
	"startsWith":         {audience.HasPart, both(strings.HasPrefix)},
	"endsWith":           {audience.HasPart, both(strings.HasSuffix)},
	"contains":           {audience.HasPart, both(strings.Contains)},
	"matches":            {audience.Matches, both(compare.Matches)},
	"lessThan":           ordered[json.Number](compare.Numbers, "<"),
	"lessThanOrEqual":    ordered[json.Number](compare.Numbers, "<="),
	"greaterThan":        ordered[json.Number](compare.Numbers, ">"),
	"greaterThanOrEqual": ordered[json.Number](compare.Numbers, ">="),
	"before":             ordered[any](compare.Times, "<"),
	"after":              ordered[any](compare.Times, ">"),
	"semVerEqual":        ordered[string](compare.Versions, "="),
	"semVerLessThan":     ordered[string](compare.Versions, "<"),
	"semVerGreaterThan":  ordered[string](compare.Versions, ">"),
}

// both makes a comparison false unless both values are of type T.
func both[T any](holds func(a, b T) bool) func(given, value any) bool {
	return func(given, value any) bool {
		a, okA := given.(T)
		b, okB := value.(T)
		return okA && okB && holds(a, b)
	}
}

func ordered[T any](order compare.Order, relation string) operator {
	return operator{audience.Other, both(func(a, b T) bool { return order.Holds(a, relation, b) })}
}

func (c clause) holdsFor(given any) bool {
	op, exists := operators[c.Op]
	elements, isList := given.([]any)
	if !isList {
		elements = []any{given}
	}
	return exists && slices.ContainsFunc(elements, func(element any) bool {
		return slices.ContainsFunc(c.Values, func(value any) bool { return op.holds(element, value) })
	})
}

func (m *matcher) clause(c clause) audience.Share {
	var users audience.Share
	op, exists := operators[c.Op]
	switch {
	case c.Op == "segmentMatch":
		for _, value := range c.Values {
			if key, ok := value.(string); ok {
				users = users.Or(m.segment(key))
			}
		}
	case c.Attribute == "kind" || c.Attribute == "/kind":
		kind, given := m.opts.Attribute("kind")
		if users = audience.If(c.holdsFor(kind)); !given || kind == "multi" {
			users = audience.Undecided("kind")
		}
	case len(c.Values) == 0 && !c.Negate:
	default:
		name := m.attributeName(c.ContextKind, c.Attribute)
		having := m.having(c.ContextKind)
		if given, known := m.opts.Attribute(name); known {
			return having.And(audience.If(given != nil && c.holdsFor(given) != c.Negate))
		}
		if c.Negate {
			return having.And(audience.Undecided(name))
		}
		if exists {
			return audience.Tested(name, op.test, c.Values...).And(having)
		}
	}
	if c.Negate {
		return users.Negated()
	}
	return users
}

// attributeName returns the name by which --context gives an attribute, as the
// OpenFeature provider takes it: bare in a context of one kind, and otherwise after its kind.
func (m *matcher) attributeName(kind, attribute string) string {
	if kind != "" && strings.HasPrefix(attribute, "/") {
		attribute = strings.ReplaceAll(attribute[1:], "/", ".")
	}
	if kind = cmp.Or(kind, userKind); kind != cmp.Or(compare.Text(m.opts.Context["kind"]), userKind) {
		return kind + "." + attribute
	}
	if _, given := m.opts.Context["targetingKey"]; given && attribute == "key" {
		return "targetingKey"
	}
	if kind != userKind && attribute == "key" && m.opts.Context["key"] == nil {
		// The name has to tell whether the key is a customer's or, say, an application's.
		return kind + ".key"
	}
	return attribute
}

// having returns the calls whose context has a kind. Unless --context says otherwise, all have a user.
func (m *matcher) having(kind string) audience.Share {
	kind = cmp.Or(kind, userKind)
	if only, given := m.opts.Attribute("kind"); given && only != "multi" {
		return audience.If(only == kind)
	}
	if whole, given := m.opts.Attribute(kind); given {
		return audience.If(whole != nil)
	}
	for name := range m.opts.Context {
		if strings.HasPrefix(name, kind+".") {
			m.opts.Attribute(kind + ".key")
			return audience.Everybody()
		}
	}
	if kind == userKind {
		return audience.Everybody()
	}
	return audience.Unknown(fmt.Sprintf("calls may lack a context of the kind %.60q (if all have one, pass --context %.60[1]s.key=VALUE)", kind))
}

// invalid says what the SDK cannot evaluate in a flag that is on.
func (f *flag) invalid() string {
	if !f.On {
		return ""
	}
	for _, r := range append(slices.Clone(f.Rules), f.Fallthrough) {
		for _, c := range r.Clauses {
			if _, exists := operators[c.Op]; !exists && c.Op != "segmentMatch" {
				return fmt.Sprintf("one of its clauses has the unknown operator %.60q, which holds for no value", c.Op)
			}
		}
		if !r.Disabled && f.index(r.Variation) == noVariation && (r.Variation != nil || len(r.Rollout.Variations) == 0) {
			return "a rule or its fallthrough names none of its variations, so those calls get their default"
		}
	}
	return ""
}
