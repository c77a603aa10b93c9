package unleash

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/compare"
)

type constraint struct {
	Field           string          `json:"contextName"`
	Operator        string          `json:"operator"`
	Value           document.Text   `json:"value"`
	Values          []document.Text `json:"values"`
	Inverted        bool            `json:"inverted"`
	CaseInsensitive bool            `json:"caseInsensitive"`
}

// A context is what is known of every call.
type context struct {
	opts        exports.Options
	environment string // the export's, if it names one
}

// key returns the name under which --context gives a field. The provider spells
// Unleash's own fields with a capital.
func (ctx context) key(field string) string {
	for _, own := range []string{"AppName", "CurrentTime", "Environment", "RemoteAddress", "SessionId", "UserId"} {
		if _, given := ctx.opts.Context[own]; given && strings.EqualFold(own, field) {
			return own
		}
	}
	return field
}

var (
	parts = map[string]func(text, part string) bool{
		"STR_CONTAINS": strings.Contains, "STR_STARTS_WITH": strings.HasPrefix, "STR_ENDS_WITH": strings.HasSuffix,
	}
	orders    = map[string]compare.Order{"NUM": compare.Numbers, "SEMVER": compare.Versions, "DATE": compare.Times}
	relations = map[string]string{"EQ": "=", "GT": ">", "GTE": ">=", "LT": "<", "LTE": "<=", "AFTER": ">", "BEFORE": "<"}
)

// comparison returns how the constraint compares a field, and nil for an unknown operator.
func (c constraint) comparison() (test audience.Test, holds func(given string) bool) {
	kind, relation, _ := strings.Cut(c.Operator, "_")
	switch {
	case c.Operator == "IN" || c.Operator == "NOT_IN":
		return audience.Equals, func(given string) bool { return slices.Contains(c.Values, document.Text(given)) }
	case parts[c.Operator] != nil:
		return audience.HasPart, func(given string) bool {
			return slices.ContainsFunc(c.Values, func(value document.Text) bool {
				if c.CaseInsensitive {
					return parts[c.Operator](strings.ToLower(given), strings.ToLower(string(value)))
				}
				return parts[c.Operator](given, string(value))
			})
		}
	case orders[kind] != nil && relations[relation] != "":
		return audience.Other, func(given string) bool { return orders[kind].Holds(given, relations[relation], string(c.Value)) }
	}
	return audience.Other, nil
}

func (ctx context) meetingAll(constraints []constraint) audience.Share {
	users := audience.Everybody()
	for _, c := range constraints {
		users = users.And(ctx.meeting(c))
	}
	return users
}

func (ctx context) meeting(c constraint) audience.Share {
	test, holds := c.comparison()
	if holds == nil {
		return audience.Unknown(fmt.Sprintf("only some clients have the operator %.60q", c.Operator))
	}
	negated := c.Inverted != (c.Operator == "NOT_IN")
	given, known := ctx.opts.Attribute(ctx.key(c.Field))
	switch {
	case known:
	case c.Field == "currentTime":
		given, known = ctx.opts.Now.Format(time.RFC3339Nano), true
	case c.Field == "environment" && ctx.environment != "":
		// A client may call its environment otherwise, so only a match is certain.
		given, known = ctx.environment, holds(ctx.environment)
	}
	if known {
		return audience.If(holds(compare.Text(given)) != negated)
	}
	values := make([]any, len(c.Values))
	for i, value := range c.Values {
		values[i] = string(value)
	}
	users := audience.Tested(c.Field, test, values...)
	if negated && !users.IsNobody() {
		return audience.Undecided(c.Field)
	}
	if negated {
		return users.Not()
	}
	return users
}

// listing returns the users whom a strategy's comma-separated parameter names.
func (ctx context) listing(field string, parameter any) audience.Share {
	c := constraint{Field: field, Operator: "IN"}
	for value := range strings.SplitSeq(compare.Text(parameter), ",") {
		if value = strings.TrimSpace(value); value != "" {
			c.Values = append(c.Values, document.Text(value))
		}
	}
	if field == "remoteAddress" && strings.Contains(compare.Text(parameter), "/") {
		return audience.Unknown("a range of addresses may hold most users")
	}
	return ctx.meeting(c)
}
