package flipt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

type constraint struct {
	Type     string          `json:"type"`
	Property text            `json:"property"`
	Operator text            `json:"operator"`
	Value    json.RawMessage `json:"value"`
}

// A comparisonType is the type of a constraint. An operator that it lacks matches nobody.
type comparisonType struct {
	operators []string
	order     compare.Order
}

var (
	stringType      = comparisonType{strings.Fields("eq neq empty notempty prefix suffix contains notcontains isoneof isnotoneof"), compare.Strings}
	comparisonTypes = map[string]comparisonType{
		"STRING_COMPARISON_TYPE":    stringType,
		"ENTITY_ID_COMPARISON_TYPE": stringType,
		"NUMBER_COMPARISON_TYPE":    {strings.Fields("eq neq lt lte gt gte present notpresent isoneof isnotoneof"), compare.Numbers},
		"DATETIME_COMPARISON_TYPE":  {strings.Fields("eq neq lt lte gt gte present notpresent"), compare.Times},
		"BOOLEAN_COMPARISON_TYPE":   {operators: strings.Fields("true false present notpresent")},
	}
	relations = map[text]string{"eq": "=", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">=", "isoneof": "=", "isnotoneof": "="}
)

// values returns what the constraint compares with, and false for a list that is
// malformed or of another type. Older files write a list as JSON, in a string.
func (c constraint) values() (values []any, ok bool) {
	var written text
	if len(c.Value) > 0 && written.UnmarshalJSON(c.Value) != nil {
		written = text(c.Value)
	}
	if !strings.HasSuffix(string(c.Operator), "oneof") {
		return []any{string(written)}, true
	}
	err := document.Into(document.Document(written), &values)
	return values, err == nil && !slices.ContainsFunc(values, func(value any) bool {
		_, isText := value.(string)
		return isText == (c.Type == "NUMBER_COMPARISON_TYPE")
	})
}

func (c constraint) meeting(opts exports.Options) audience.Share {
	kind, exists := comparisonTypes[c.Type]
	if !exists {
		return audience.Unknown(fmt.Sprintf("Flipt cannot evaluate a constraint of the type %.60q", c.Type))
	}
	name := string(c.Property)
	if c.Type == "ENTITY_ID_COMPARISON_TYPE" {
		name = "targetingKey"
	}
	given, known := opts.Attribute(name)
	values, ok := c.values()
	switch {
	case !ok || !slices.Contains(kind.operators, string(c.Operator)):
		return audience.Share{}
	case known:
		return audience.If(c.holds(compare.Text(given), kind.order, values))
	case name == "targetingKey" && (c.Operator == "empty" || c.Operator == "notempty"):
		return audience.If(c.Operator == "notempty")
	case c.Operator == "eq" || c.Operator == "isoneof":
		return audience.Tested(name, audience.Equals, values...)
	case c.Operator == "true":
		return audience.Tested(name, audience.Equals, true)
	case c.Operator == "prefix" || c.Operator == "suffix" || c.Operator == "contains":
		return audience.Tested(name, audience.HasPart, values...)
	}
	return audience.Undecided(name)
}

// holds takes the text that the provider sends for an attribute. One that is empty,
// or is not of the constraint's type, fails a negation too.
func (c constraint) holds(given string, order compare.Order, values []any) bool {
	trimmed := strings.TrimSpace(given)
	switch c.Operator {
	case "empty", "notpresent":
		return trimmed == ""
	case "notempty", "present":
		return trimmed != ""
	case "true", "false":
		on, err := strconv.ParseBool(given)
		return err == nil && on == (c.Operator == "true")
	}
	if _, ok := order(given, given); !ok || given == "" {
		return false
	}
	found := slices.ContainsFunc(values, func(value any) bool {
		switch c.Operator {
		case "prefix":
			return strings.HasPrefix(trimmed, compare.Text(value))
		case "suffix":
			return strings.HasSuffix(trimmed, compare.Text(value))
		case "contains", "notcontains":
			return strings.Contains(given, compare.Text(value))
		}
		return order.Holds(given, relations[c.Operator], value)
	})
	return found != (c.Operator == "isnotoneof" || c.Operator == "notcontains")
}
