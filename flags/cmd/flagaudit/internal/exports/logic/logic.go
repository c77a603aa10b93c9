// Package logic works out whom a JsonLogic condition matches, when only some of
// the context is known. flagd and GO Feature Flag write their rules in it.
package logic

import (
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

// Rules reads the rules of one flag.
type Rules struct {
	// Attribute returns an attribute's value, if that is the same in every call.
	Attribute func(name string) (value any, known bool)
	// Flagd adds flagd's own operators.
	Flagd bool
}

var (
	standardOperators = strings.Fields(`
		! !! != !== % * + - / < <= == === > >= ?: abs all and cat contains_all contains_any contains_none filter
		if in map max merge min missing missing_some none or reduce set some substr var`)
	flagdOperators = []string{"ends_with", "fractional", "sem_ver", "starts_with"}
)

// Parse returns a rule's operator and arguments. The operator of a list or a literal is empty.
func Parse(rule any) (operator string, args []any) {
	object, _ := rule.(map[string]any)
	if len(object) != 1 {
		args, _ = rule.([]any)
		return "", args
	}
	for operator, rule = range object {
		if args, _ = rule.([]any); args == nil {
			args = []any{rule}
		}
	}
	return operator, args
}

// Find returns the first rule within rule, itself included, that is wanted.
func Find(rule any, wanted func(operator string, args []any) bool) (operator string, args []any, found bool) {
	if operator, args = Parse(rule); operator != "" && wanted(operator, args) {
		return operator, args, true
	}
	for _, arg := range args {
		if operator, args, found := Find(arg, wanted); found {
			return operator, args, true
		}
	}
	return "", nil, false
}

// Lacks reports whether the service does not have an operator.
func (r Rules) Lacks(operator string, _ []any) bool {
	return !slices.Contains(standardOperators, operator) && (!r.Flagd || !slices.Contains(flagdOperators, operator))
}

// Attributes returns the names of the attributes in rule whose values are not known.
func (r Rules) Attributes(rule any) []string {
	names := map[string]bool{}
	Find(rule, func(operator string, args []any) bool {
		if operator == "var" && len(args) > 0 {
			name, _ := args[0].(string)
			if _, known := r.Attribute(name); !known {
				names[name] = true
			}
		}
		return false
	})
	return slices.Sorted(maps.Keys(names))
}

const failsForSome = "a rule fails for some users"

// Failing returns the users for whom the evaluation of rule ends in an error.
func (r Rules) Failing(rule any) audience.Share {
	operator, args := Parse(rule)
	if operator != "" && r.Lacks(operator, args) {
		return audience.Everybody()
	}
	failing := r.mistyped(operator, args)
	fails := false
	for i, arg := range args {
		switch own := r.Failing(arg); {
		case own.IsNobody():
		case fails:
			// Working out who reaches each further argument would take quadratic time.
			failing = failing.Or(audience.Unknown(failsForSome))
		default:
			failing, fails = failing.Or(own.And(r.reaching(operator, args[:i]))), true
		}
	}
	return failing
}

// mistyped returns the users for whom an operator gets an argument that it cannot
// take, which a missing attribute is.
func (r Rules) mistyped(operator string, args []any) (users audience.Share) {
	fits := isText
	switch {
	case arithmetic[operator] != nil:
		fits = func(value any) bool { return isText(value) || isNumber(value) }
	case operator != "in" || len(args) != 2:
		return audience.Share{}
	default:
		if haystack, _ := r.Value(args[1]); !isText(haystack) {
			return audience.Share{}
		}
		args = args[:1]
	}
	for _, arg := range args {
		if value, known := r.Value(arg); known {
			users = users.Or(audience.If(!fits(value)))
		} else if inner, names := Parse(arg); inner == "var" && len(names) == 1 && names[0] != "targetingKey" {
			users = users.Or(r.undecided(arg))
		}
	}
	return users
}

// reaching returns the users for whom an operator goes on to its next argument.
func (r Rules) reaching(operator string, before []any) audience.Share {
	switch {
	case len(before) == 0:
	case operator == "and":
		return r.Matching(map[string]any{"and": before})
	case operator == "or":
		return r.Matching(map[string]any{"or": before}).Not()
	case slices.Contains([]string{"if", "?:", "all", "some", "none", "filter", "map", "reduce"}, operator):
		return audience.Unknown(failsForSome)
	}
	return audience.Everybody()
}

// Matching returns the users for whom a condition is true.
func (r Rules) Matching(condition any) audience.Share {
	operator, args := Parse(condition)
	switch {
	case len(args) == 0:
	case operator == "!!":
		return r.Matching(args[0])
	case operator == "!":
		return r.Matching(args[0]).Negated()
	case operator == "and" || operator == "or":
		users, combine := r.Matching(args[0]), audience.Share.And
		if operator == "or" {
			combine = audience.Share.Or
		}
		for _, arg := range args[1:] {
			users = combine(users, r.Matching(arg))
		}
		return users
	}
	if value, known := r.Value(condition); known {
		return audience.If(truthy(value))
	}
	if name, ok := variable(condition); ok {
		if name == "targetingKey" {
			return audience.Everybody()
		}
		return audience.Tested(name, audience.Equals, true)
	}
	if len(args) == 2 {
		if users, ok := r.comparing(operator, args[0], args[1]); ok {
			return users
		}
	}
	return r.undecided(condition)
}

// comparing reads the comparison of one attribute with a constant.
func (r Rules) comparing(operator string, left, right any) (users audience.Share, ok bool) {
	name, onLeft := variable(left)
	value, known := r.Value(right)
	if ok = onLeft && known; !ok {
		name, ok = variable(right)
		value, known = r.Value(left)
		ok, onLeft = ok && known, false
	}
	list, isList := value.([]any)
	switch {
	case !ok:
	case operator == "==" || operator == "===":
		return audience.Tested(name, audience.Equals, value), true
	case operator == "in" && onLeft && isList && !slices.ContainsFunc(list, isRange):
		return audience.Tested(name, audience.Equals, list...), true
	case operator == "in" && !onLeft, onLeft && (operator == "starts_with" || operator == "ends_with"):
		return audience.Tested(name, audience.HasPart, value), true
	}
	return audience.Share{}, false
}

func (r Rules) undecided(rule any) audience.Share {
	if names := r.Attributes(rule); len(names) > 0 {
		return audience.Undecided(names[0])
	}
	return audience.Unknown("a condition in its targeting may match most users")
}

// variable returns the attribute that a rule reads, if that is all it does. With
// a default other than null or "", a call that lacks the attribute may match too.
func variable(rule any) (name string, ok bool) {
	operator, args := Parse(rule)
	if operator != "var" || len(args) == 0 || len(args) > 1 && truthy(args[1]) {
		return "", false
	}
	name, ok = args[0].(string)
	return name, ok
}
