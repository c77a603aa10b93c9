package flagd

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// An audience is how many users a condition matches. The order makes "and" the
// minimum, "or" the maximum and "not" the mirror image.
type audience int

const (
	nobody audience = iota
	few             // those with some attribute: the targeted
	unsure
	most // all but those with some attribute, which may be everybody's
	everybody
)

func (m audience) not() audience { return everybody - m }

func certainly(matches bool) audience {
	if matches {
		return everybody
	}
	return nobody
}

var comparisons = map[string]func(a, b float64) bool{
	"<":  func(a, b float64) bool { return a < b },
	"<=": func(a, b float64) bool { return a <= b },
	">":  func(a, b float64) bool { return a > b },
	">=": func(a, b float64) bool { return a >= b },
}

var predicates = []string{
	"==", "===", "!=", "!==", "<", "<=", ">", ">=", "!", "!!",
	"in", "all", "some", "none", "starts_with", "ends_with", "sem_ver",
}

// isBoolean reports whether a rule yields true or false. "and" and "or" yield one
// of their arguments.
func (a *analysis) isBoolean(rule any) bool {
	operator, args := a.enter(rule)
	defer a.leave()
	switch operator {
	case "":
		return args[0] == true || args[0] == false
	case "and", "or":
		return !slices.ContainsFunc(args, func(arg any) bool { return !a.isBoolean(arg) })
	}
	return slices.Contains(predicates, operator)
}

func (a *analysis) matches(condition any) audience {
	operator, args := a.enter(condition)
	defer a.leave()
	if len(args) == 0 {
		return unsure
	}
	switch operator {
	case "":
		return certainly(truthy(args[0]))
	case "!!":
		return a.matches(args[0])
	case "!":
		return a.matches(args[0]).not()
	case "and", "or":
		matched := make([]audience, len(args))
		for i, arg := range args {
			matched[i] = a.matches(arg)
		}
		if operator == "and" {
			return slices.Min(matched)
		}
		return slices.Max(matched)
	}
	if a.search(condition) {
		return unsure
	}
	switch operator {
	case "==", "===":
		return a.equal(args)
	case "!=", "!==":
		return a.equal(args).not()
	case "<", "<=", ">", ">=":
		return a.compare(comparisons[operator], args)
	case "in":
		if list, ok := args[len(args)-1].([]any); ok && len(list) == 0 {
			return nobody
		}
	case "missing", "missing_some", "none":
		return most
	case "if", "?:":
		return unsure
	case "var":
		if len(args) > 1 && truthy(args[1]) {
			return most
		}
	}
	return few
}

func truthy(literal any) bool {
	if list, ok := literal.([]any); ok {
		return len(list) > 0
	}
	return literal != nil && literal != false && literal != "" && !flagvalue.Equal(literal, json.Number("0"))
}

// search visits a rule's operands, for any dangling $ref, and reports whether
// one is a rollout.
func (a *analysis) search(rule any) (rollout bool) {
	operator, args := a.enter(rule)
	defer a.leave()
	if operator == "" {
		return false
	}
	rollout = operator == "fractional"
	for _, arg := range args {
		rollout = a.search(arg) || rollout
	}
	return rollout
}

func (a *analysis) equal(args []any) audience {
	if len(args) != 2 {
		return unsure
	}
	left, leftFixed, leftKnown := a.withoutContext(args[0])
	right, rightFixed, rightKnown := a.withoutContext(args[1])
	switch same := leftKnown && rightKnown && flagvalue.Equal(left, right); {
	case leftFixed && rightFixed && (same || flagvalue.TypeOf(left) == flagvalue.TypeOf(right)):
		return certainly(same)
	case leftFixed && rightFixed: // JsonLogic converts between types
		return unsure
	case same && (leftFixed || rightFixed):
		return most
	}
	return few
}

// withoutContext returns an operand's value for a user with no attributes, and
// whether it is the same for every user.
func (a *analysis) withoutContext(operand any) (value any, fixed, known bool) {
	operator, args := a.enter(operand)
	defer a.leave()
	switch {
	case operator == "":
		return args[0], true, true
	case operator != "var" || len(args) == 0:
		return nil, false, false
	case args[0] == "$flagd.flagKey":
		return a.flag.Key, true, true
	case len(args) > 1:
		return args[1], false, true
	}
	return nil, false, true
}

// compare decides a schedule, which compares $flagd.timestamp with constants.
func (a *analysis) compare(holds func(a, b float64) bool, args []any) audience {
	all := true
	var previous float64
	for i, arg := range args {
		next, known := a.number(arg)
		if !known {
			return few
		}
		all, previous = all && (i == 0 || holds(previous, next)), next
	}
	return certainly(all)
}

var arithmetic = map[string]func(a, b float64) float64{
	"+":   func(a, b float64) float64 { return a + b },
	"-":   func(a, b float64) float64 { return a - b },
	"*":   func(a, b float64) float64 { return a * b },
	"/":   func(a, b float64) float64 { return a / b },
	"min": math.Min,
	"max": math.Max,
}

// number returns the value of an operand that depends on the time at most.
func (a *analysis) number(operand any) (value float64, known bool) {
	operator, args := a.enter(operand)
	defer a.leave()
	switch {
	case len(args) == 0:
		return 0, false
	case operator == "":
		literal, _ := args[0].(json.Number)
		value, err := literal.Float64()
		return value, err == nil
	case operator == "var":
		return float64(a.now.Unix()), args[0] == "$flagd.timestamp"
	case arithmetic[operator] == nil:
		return 0, false
	}
	value, known = a.number(args[0])
	if operator == "-" && len(args) == 1 {
		return -value, known
	}
	for _, arg := range args[1:] {
		next, ok := a.number(arg)
		value, known = arithmetic[operator](value, next), known && ok
	}
	return value, known
}
