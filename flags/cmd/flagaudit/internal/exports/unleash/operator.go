package unleash

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

// An operator compares a field with a constraint's values or, if it has an order, with its one value.
type operator struct {
	test     audience.Test
	matches  func(given, value string) bool
	order    compare.Order
	relation string
}

func equal(given, value string) bool { return given == value }

// operators are those that every Go client has.
var operators = map[string]operator{
	"IN":              {test: audience.Equals, matches: equal},
	"NOT_IN":          {test: audience.Equals, matches: equal},
	"STR_CONTAINS":    {test: audience.HasPart, matches: strings.Contains},
	"STR_STARTS_WITH": {test: audience.HasPart, matches: strings.HasPrefix},
	"STR_ENDS_WITH":   {test: audience.HasPart, matches: strings.HasSuffix},
	"NUM_EQ":          {order: numbers, relation: "="},
	"NUM_GT":          {order: numbers, relation: ">"},
	"NUM_GTE":         {order: numbers, relation: ">="},
	"NUM_LT":          {order: numbers, relation: "<"},
	"NUM_LTE":         {order: numbers, relation: "<="},
	"DATE_AFTER":      {order: times, relation: ">"},
	"DATE_BEFORE":     {order: times, relation: "<"},
	"SEMVER_EQ":       {order: versions, relation: "="},
	"SEMVER_GT":       {order: versions, relation: ">"},
	"SEMVER_LT":       {order: versions, relation: "<"},
}

// holds applies the operator of c, without its negation.
func (o operator) holds(c constraint, given string) bool {
	if o.order != nil {
		return o.order.Holds(given, o.relation, string(c.Value))
	}
	return slices.ContainsFunc(c.Values, func(value document.Text) bool {
		if c.CaseInsensitive && o.test == audience.HasPart {
			return o.matches(strings.ToLower(given), strings.ToLower(string(value)))
		}
		return o.matches(given, string(value))
	})
}

// reads reports whether the client can parse text for the operator. If it cannot,
// the constraint fails, even if it is inverted.
func (o operator) reads(text string) bool {
	if o.order == nil {
		return true
	}
	_, ok := o.order(text, text)
	return ok
}

// numbers are decimal, and have 64 bits of precision, so that every int64 is exact.
func numbers(a, b any) (sign int, ok bool) {
	x, _, errA := big.ParseFloat(compare.Text(a), 10, 64, big.ToNearestEven)
	y, _, errB := big.ParseFloat(compare.Text(b), 10, 64, big.ToNearestEven)
	if errA != nil || errB != nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// times are in RFC 3339. A date alone is none.
func times(a, b any) (sign int, ok bool) {
	x, errA := time.Parse(time.RFC3339, compare.Text(a))
	y, errB := time.Parse(time.RFC3339, compare.Text(b))
	return x.Compare(y), errA == nil && errB == nil
}

// versions have all three numbers.
func versions(a, b any) (sign int, ok bool) {
	whole := func(version any) bool {
		text := "v" + compare.Text(version)
		return semver.Canonical(text)+semver.Build(text) == text
	}
	sign, ok = compare.Versions(a, b)
	return sign, ok && whole(a) && whole(b)
}
