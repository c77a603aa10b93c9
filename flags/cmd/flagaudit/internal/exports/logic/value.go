package logic

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

// Value returns what a rule yields, if that is known to be the same in every
// call. A number is a float64, as in the services.
func (r Rules) Value(rule any) (value any, known bool) {
	operator, args := Parse(rule)
	if operator == "" && args == nil {
		return asFloat(rule), true
	}
	if r.Flagd && IsBadVersionTest(operator, args) {
		return nil, true
	}
	values := make([]any, len(args))
	for i, arg := range args {
		if values[i], known = r.Value(arg); !known {
			return nil, false
		}
	}
	switch {
	case operator == "":
		return values, true
	case len(values) == 0 || r.Lacks(operator, args):
		return nil, false
	case operator == "var":
		name, _ := values[0].(string)
		if value, known = r.Attribute(name); known && value == nil && len(values) == 2 {
			return values[1], true
		}
		return asFloat(value), known
	case operator == "missing":
		return r.missing(values)
	case arithmetic[operator] != nil:
		return calculate(operator, values)
	}
	return apply(operator, values)
}

func (r Rules) missing(names []any) (any, bool) {
	absent := []any{}
	for _, name := range names {
		value, known := r.Attribute(compare.Text(name))
		if !known && name != "targetingKey" {
			return nil, false
		}
		if known && value == nil {
			absent = append(absent, name)
		}
	}
	return absent, true
}

func apply(operator string, values []any) (value any, known bool) {
	first, last := values[0], values[len(values)-1]
	switch operator {
	case "!", "!!":
		return truthy(first) == (operator == "!!"), true
	case "and", "or":
		if i := slices.IndexFunc(values, func(v any) bool { return truthy(v) == (operator == "or") }); i >= 0 {
			return values[i], true
		}
		return last, true
	case "if", "?:":
		for ; len(values) >= 2; values = values[2:] {
			if truthy(values[0]) {
				return values[1], true
			}
		}
		return append(values, nil)[0], true
	case "cat":
		var text strings.Builder
		for _, part := range values {
			if number, ok := part.(float64); ok {
				part = strconv.FormatFloat(number, 'f', -1, 64)
			}
			text.WriteString(compare.Text(part))
		}
		return strings.TrimSpace(text.String()), true
	case "sem_ver":
		return compareVersions(values), true
	case "<", "<=":
		if len(values) == 3 {
			return ordered(first, operator, values[1]) && ordered(values[1], operator, last), true
		}
	}
	if len(values) != 2 {
		return nil, false
	}
	return applyToPair(operator, first, last)
}

func applyToPair(operator string, a, b any) (value any, known bool) {
	switch operator {
	case "==", "!=":
		return equal(a, b) == (operator == "=="), true
	case "===", "!==":
		return identical(a, b) == (operator == "==="), true
	case "<", "<=", ">", ">=":
		return ordered(a, operator, b), true
	case "starts_with", "ends_with":
		if !isText(a) || !isText(b) {
			return nil, true
		}
		if operator == "starts_with" {
			return strings.HasPrefix(compare.Text(a), compare.Text(b)), true
		}
		return strings.HasSuffix(compare.Text(a), compare.Text(b)), true
	case "in":
		if text, ok := b.(string); ok {
			return strings.Contains(text, compare.Text(a)), isText(a)
		}
		list, _ := b.([]any)
		return slices.ContainsFunc(list, func(element any) bool {
			return identical(a, asFloat(element)) || isNumber(a) && equal(a, asFloat(element))
		}), !slices.ContainsFunc(list, isRange)
	}
	return nil, false
}

var arithmetic = map[string]func(a, b float64) float64{
	"+":   func(a, b float64) float64 { return a + b },
	"-":   func(a, b float64) float64 { return a - b },
	"*":   func(a, b float64) float64 { return a * b },
	"/":   func(a, b float64) float64 { return a / b },
	"%":   math.Mod,
	"min": math.Min,
	"max": math.Max,
}

func calculate(operator string, values []any) (value any, known bool) {
	result := toNumber(values[0])
	if operator == "-" && len(values) == 1 {
		result = -result
	}
	for _, next := range values[1:] {
		result = arithmetic[operator](result, toNumber(next))
	}
	return result, !math.IsNaN(result) && !math.IsInf(result, 0)
}

// IsBadVersionTest reports a sem_ver that yields null whatever the context.
func IsBadVersionTest(operator string, args []any) bool {
	if operator != "sem_ver" || len(args) != 3 {
		return operator == "sem_ver"
	}
	_, computedRelation := args[1].(map[string]any)
	_, computedVersion := args[2].(map[string]any)
	return !computedRelation && !computedVersion && compareVersions([]any{"1.0.0", args[1], args[2]}) == nil
}

// compareVersions is flagd's sem_ver, which yields null for what it cannot compare.
func compareVersions(values []any) any {
	bare := func(v any) string { return strings.TrimPrefix(strings.TrimPrefix(compare.Text(v), "v"), "V") }
	a, b := bare(values[0]), bare(values[2])
	if _, valid := compare.Versions(a, b); !valid {
		return nil
	}
	switch relation := compare.Text(values[1]); relation {
	case "^":
		return semver.Major("v"+a) == semver.Major("v"+b)
	case "~":
		return semver.MajorMinor("v"+a) == semver.MajorMinor("v"+b)
	case "=", "!=", "<", "<=", ">", ">=":
		return compare.Order(compare.Versions).Holds(a, relation, b)
	}
	return nil
}

func ordered(a any, relation string, b any) bool {
	if relation[0] == '>' {
		a, b = b, a
	}
	less := toNumber(a) < toNumber(b)
	if isText(a) && isText(b) {
		less = compare.Text(a) < compare.Text(b)
	}
	return less || len(relation) == 2 && equal(a, b)
}

// equal converts between types, as JavaScript's == does.
func equal(a, b any) bool {
	if a == nil || b == nil || isText(a) && isText(b) {
		return identical(a, b)
	}
	return toNumber(a) == toNumber(b)
}

func identical(a, b any) bool {
	switch a.(type) {
	case []any, map[string]any:
		return false
	}
	return a == b
}

func toNumber(value any) float64 {
	switch value := value.(type) {
	case float64:
		return value
	case nil, bool:
		if value == true {
			return 1
		}
		return 0
	case string:
		if number, err := strconv.ParseFloat(value, 64); err == nil || strings.TrimSpace(value) == "" {
			return number
		}
	}
	return math.NaN()
}

func asFloat(value any) any {
	if number, ok := value.(json.Number); ok {
		return toNumber(string(number))
	}
	return value
}

func truthy(value any) bool {
	switch value := asFloat(value).(type) {
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	default:
		return value != nil && value != false && value != "" && value != 0.0
	}
}

func isText(value any) bool {
	_, ok := value.(string)
	return ok
}

func isNumber(value any) bool {
	_, ok := value.(float64)
	return ok
}

// isRange reports an element of a list that "in" takes for a range of numbers.
func isRange(element any) bool {
	_, ok := element.([]any)
	return ok
}
