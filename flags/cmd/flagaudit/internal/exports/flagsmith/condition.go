package flagsmith

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

type condition struct {
	Operator string `json:"operator"`
	Property string `json:"property_"`
	Alias    string `json:"property"`
	Value    any    `json:"value"`
}

func (c condition) property() string { return cmp.Or(c.Property, c.Alias) }

// A context is what is known of every call.
type context struct {
	opts        exports.Options
	environment string
}

// attributeName returns the name by which --context gives a property.
func attributeName(property string) string {
	if property == "$.identity.identifier" || property == "$.identity.key" {
		return "targetingKey"
	}
	return strings.TrimPrefix(property, "$.identity.traits.")
}

var relations = map[string]string{
	"EQUAL": "=", "NOT_EQUAL": "!=", "LESS_THAN": "<", "LESS_THAN_INCLUSIVE": "<=", "GREATER_THAN": ">", "GREATER_THAN_INCLUSIVE": ">=",
}

func (c condition) values() (values []any) {
	if list, ok := c.Value.([]any); ok {
		return list
	}
	text := compare.Text(c.Value)
	if c.Operator != "IN" {
		return []any{text}
	}
	if json.Unmarshal([]byte(text), &values) == nil {
		return values
	}
	for value := range strings.SplitSeq(text, ",") {
		values = append(values, value)
	}
	return values
}

func (c condition) meeting(ctx context) audience.Share {
	name := attributeName(c.property())
	if name == "$.environment.name" && ctx.environment != "" {
		return c.decide(ctx.environment)
	}
	if given, known := ctx.opts.Attribute(name); known {
		return c.decide(given)
	}
	switch c.Operator {
	case "EQUAL", "IN":
		return audience.Tested(name, audience.Equals, c.values()...)
	case "CONTAINS":
		return audience.Tested(name, audience.HasPart, c.values()...)
	case "REGEX":
		return audience.Tested(name, audience.Matches, c.values()...)
	}
	return audience.Undecided(name)
}

func (c condition) decide(given any) audience.Share {
	trait, value := compare.Text(given), compare.Text(c.Value)
	switch {
	case c.Operator == "IS_SET" || c.Operator == "IS_NOT_SET":
		return audience.If((given != nil) == (c.Operator == "IS_SET"))
	case given == nil:
		return audience.Share{}
	case c.Operator == "IN":
		return audience.If(slices.ContainsFunc(c.values(), func(v any) bool { return compare.Text(v) == trait }))
	case c.Operator == "CONTAINS" || c.Operator == "NOT_CONTAINS":
		return audience.If(strings.Contains(trait, value) == (c.Operator == "CONTAINS"))
	case c.Operator == "REGEX":
		return audience.If(compare.Matches(trait, value))
	case relations[c.Operator] == "":
		return audience.Unknown(fmt.Sprintf("a segment has the operator %.60q, which flagaudit does not evaluate", c.Operator))
	}
	order := compare.Order(compare.Strings)
	if version, ok := strings.CutSuffix(value, ":semver"); ok {
		order, value = compare.Versions, version
	} else if _, ok := compare.Numbers(trait, value); ok {
		order = compare.Numbers
	} else if _, ok := given.(bool); ok {
		value = strings.ToLower(value)
	}
	return audience.If(order.Holds(trait, relations[c.Operator], value))
}
