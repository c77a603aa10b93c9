package flagd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/logic"
)

// An analysis divides the users among the variants of one flag.
type analysis struct {
	logic.Rules
	opts  exports.Options
	flag  flag
	tally audience.Tally[result]
	// mistake is the first one found in a part of the rule that somebody reaches.
	mistake string
}

// A result is a variant. The zero value is the caller's default.
type result struct {
	variant string
	served  bool
	// computed stands for any variant.
	computed bool
}

// analyse returns the outcome of an expanded rule, and what is wrong with it.
func analyse(f flag, rule any, opts exports.Options) (outcome exports.Outcome, invalid string) {
	a := &analysis{opts: opts, flag: f}
	a.Rules = logic.Rules{Attribute: a.attribute, Flagd: true}
	if empty, ok := rule.(map[string]any); ok && len(empty) == 0 {
		rule = nil
	}
	a.yield(rule, audience.Everybody())
	return a.tally.Outcome(a.serves), cmp.Or(a.invalid(rule), a.mistake)
}

func (a *analysis) attribute(name string) (value any, known bool) {
	switch name {
	case "$flagd.flagKey":
		return a.flag.Key, true
	case "$flagd.timestamp":
		return float64(a.opts.Now.Unix()), true
	}
	return a.opts.Attribute(name)
}

func (a *analysis) serves(r result) exports.Outcome {
	switch {
	case r.computed:
		return exports.Unknown("its targeting computes the variant's name")
	case r.served:
		return exports.One(a.flag.Variants[r.variant])
	}
	return exports.Caller()
}

// yield adds what the users get from a rule.
func (a *analysis) yield(rule any, users audience.Share) {
	operator, args := logic.Parse(rule)
	switch {
	case users.IsNobody():
		return
	case operator == "if" || operator == "?:":
		a.chain(args, users)
		return
	case operator == "fractional":
		a.fractional(args, users)
		return
	}
	users = a.passing(rule, users)
	if value, known := a.Value(rule); known {
		a.add(value, users)
		return
	}
	isBoolean, nullable := a.isBoolean(rule)
	if !isBoolean {
		a.tally.Add(result{computed: true}, users)
		return
	}
	matching := a.Matching(rule)
	a.add(true, users.And(matching))
	users = users.And(matching.Not())
	if nullable {
		lacking := audience.Unknown("calls that lack an attribute get defaultVariant, and the others the variant \"false\"")
		a.add(nil, users.And(lacking))
		users = users.And(lacking)
	}
	a.add(false, users)
}

// passing returns the users for whom a rule does not fail, and adds the others.
func (a *analysis) passing(rule any, users audience.Share) audience.Share {
	failing := a.Failing(rule)
	a.tally.Add(result{}, users.And(failing))
	return users.And(failing.Not())
}

// add records that the users' rule yields value, which is a variant's name, or null for the default.
func (a *analysis) add(value any, users audience.Share) {
	if value == nil {
		name, _ := a.flag.DefaultVariant.(string)
		a.tally.Add(result{variant: name, served: name != ""}, users)
		return
	}
	name := fmt.Sprint(value)
	if number, ok := value.(float64); ok {
		name = strconv.FormatFloat(number, 'f', -1, 64)
	}
	if _, defined := a.flag.Variants[name]; !defined && !users.IsNobody() {
		a.mistake = cmp.Or(a.mistake, fmt.Sprintf("its targeting yields %.60q, which is none of its variants, so those calls get their default", name))
	}
	a.tally.Add(result{variant: name, served: true}, users)
}

// chain reads condition, result, condition, result, ..., and a final else.
func (a *analysis) chain(args []any, users audience.Share) {
	for ; len(args) >= 2 && !users.IsNobody(); args = args[2:] {
		users = a.passing(args[0], users)
		matching := a.Matching(args[0])
		a.yield(args[1], users.And(matching))
		users = users.And(matching.Not())
	}
	var last any
	if len(args) == 1 {
		last = args[0]
	}
	a.yield(last, users)
}

var predicates = []string{
	"==", "===", "!=", "!==", "<", "<=", ">", ">=", "!", "!!",
	"in", "all", "some", "none", "contains_all", "contains_any", "contains_none",
}

// isBoolean reports whether a rule yields true or false, and whether null may take
// the place of false. "and" and "or" yield one of their arguments.
func (a *analysis) isBoolean(rule any) (isBoolean, nullable bool) {
	switch operator, args := logic.Parse(rule); operator {
	case "":
		return rule == true || rule == false, false
	case "starts_with", "ends_with":
		if value, known := a.Value(rule); known {
			return true, value == nil
		}
		return true, !slices.Equal(a.Attributes(rule), []string{"targetingKey"})
	case "sem_ver":
		return true, true
	case "and", "or":
		for _, arg := range args {
			argBoolean, argNullable := a.isBoolean(arg)
			if !argBoolean {
				return false, false
			}
			nullable = argNullable || nullable && operator == "and"
		}
		return len(args) > 0, nullable
	default:
		return slices.Contains(predicates, operator), false
	}
}
