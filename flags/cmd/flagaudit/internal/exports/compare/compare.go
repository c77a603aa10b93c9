// Package compare holds the comparisons that the services' rules have in common.
// Its functions are safe for concurrent use.
package compare

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// An Order compares two values as [cmp.Compare] does. It returns false if one of
// them is not of its kind.
type Order func(a, b any) (sign int, ok bool)

// Holds reports whether a stands in the relation to b, which is one of =, !=, <, <=, > and >=.
func (o Order) Holds(a any, relation string, b any) bool {
	sign, ok := o(a, b)
	switch {
	case !ok:
		return false
	case relation == "!=":
		return sign != 0
	}
	return strings.Contains(relation, string("<=>"[sign+1]))
}

// Text spells a value as a service that takes only strings would be sent it. Nil is empty.
func Text(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// Numbers orders numbers, and strings that spell them.
func Numbers(a, b any) (sign int, ok bool) {
	x, errA := strconv.ParseFloat(Text(a), 64)
	y, errB := strconv.ParseFloat(Text(b), 64)
	return cmp.Compare(x, y), errA == nil && errB == nil
}

// Strings orders values by their spelling.
func Strings(a, b any) (sign int, ok bool) { return strings.Compare(Text(a), Text(b)), true }

// Versions orders semantic versions, which may lack the minor and patch numbers.
func Versions(a, b any) (sign int, ok bool) {
	x, y := "v"+Text(a), "v"+Text(b)
	return semver.Compare(x, y), semver.IsValid(x) && semver.IsValid(y)
}

// Times orders RFC 3339 times, dates, and milliseconds since 1970.
func Times(a, b any) (sign int, ok bool) {
	x, okA := instant(a)
	y, okB := instant(b)
	return x.Compare(y), okA && okB
}

func instant(value any) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, Text(value)); err == nil {
			return t, true
		}
	}
	_, isText := value.(string)
	milliseconds, err := strconv.ParseFloat(Text(value), 64)
	return time.UnixMilli(int64(milliseconds)), err == nil && !isText
}

// Matches reports whether text matches a valid regular expression.
func Matches(text, pattern string) bool {
	matched, _ := regexp.MatchString(pattern, text) // an invalid one matches nothing
	return matched
}
