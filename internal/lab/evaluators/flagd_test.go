//go:build long

package evaluators

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	core "github.com/open-feature/flagd/core/pkg/evaluator"
	"github.com/open-feature/flagd/core/pkg/logger"
	"github.com/open-feature/flagd/core/pkg/store"
	"github.com/open-feature/flagd/core/pkg/sync"
)

func TestFlagd(t *testing.T) {
	forSeeds(t, func(t *testing.T, r *rand.Rand) {
		flags := object{}
		for i := range flagCount {
			flags[fmt.Sprint("f", i)] = object{
				"state":          pick(r, "ENABLED", "ENABLED", "ENABLED", "ENABLED", "ENABLED", "ENABLED", "ENABLED", "DISABLED"),
				"variants":       object{"a": "A", "b": "B", "alias": "A", "true": "T", "false": "F"},
				"defaultVariant": pick[any](r, "a", "b", "false", nil),
				"targeting":      op("if", flagdCondition(r, 2), flagdResult(r, 2), flagdResult(r, 2)),
			}
		}
		staff := op("ends_with", attribute("email"), "@example.com")
		export := toJSON(t, object{"flags": flags, "$evaluators": object{"staff": staff}})

		log := logger.NewLogger(nil, false)
		held, err := store.NewStore(log, []string{"file"})
		if err != nil {
			t.Fatal(err)
		}
		flagd := core.NewJSON(log, held)
		if err := flagd.SetState(sync.DataSync{FlagData: string(export), Source: "file"}); err != nil {
			t.Fatal(err)
		}
		holdTo(t, export, flags, func(key string, context object) string {
			value, variant, _, _, err := flagd.ResolveStringValue(t.Context(), "", key, context)
			if err != nil || variant == "" {
				return callerDefault
			}
			return strconv.Quote(value)
		})
	})
}

func op(operator string, args ...any) object { return object{operator: args} }

func attribute(name string) object { return object{"var": name} }

func flagdResult(r *rand.Rand, depth int) any {
	switch choice := r.IntN(10); {
	case depth == 0 || choice < 5:
		return pick[any](r, "a", "a", "b", "b", "alias", true, nil, "nowhere")
	case choice < 7:
		return op("if", flagdCondition(r, 1), flagdResult(r, depth-1), flagdCondition(r, 1), flagdResult(r, depth-1))
	case choice < 8:
		return flagdCondition(r, 1)
	}
	hashed := pick(r, nil, nil, list{attribute("email")}, list{attribute("env")}, list{op("cat", attribute("$flagd.flagKey"), attribute("email"))})
	weights := pick(r, list{90, 10}, list{1, 9}, list{0, 5}, list{0, 0}, list{0.5, 2}, list{attribute("load"), 1})
	return op("fractional", append(hashed, list{flagdResult(r, depth-1), weights[0]}, list{flagdResult(r, depth-1), weights[1]})...)
}

func flagdCondition(r *rand.Rand, depth int) any {
	if depth > 0 && r.IntN(3) == 0 {
		if operator := pick(r, "and", "and", "or", "or", "!", "!!"); operator[0] != '!' {
			return op(operator, flagdCondition(r, depth-1), flagdCondition(r, depth-1))
		}
		return op(pick(r, "!", "!!"), flagdCondition(r, depth-1))
	}
	return pick(r,
		op(pick(r, "==", "!=", "===", "!=="), attribute(pick(r, "env", "plan", "load")), pick[any](r, "production", "free", "7", 7, 0, nil)),
		op(pick(r, "==", "==", "!="), attribute("targetingKey"), pick(r, "kim", "lee")),
		op("==", op("var", "plan", "free"), pick(r, "free", "team")),
		op("==", attribute("role"), pick(r, "admin", "member")),
		op("in", attribute(pick(r, "env", "targetingKey", "$flagd.flagKey")), list{"staging", "kim", "f1", "f2"}),
		op("in", pick(r, "@", "@example.com"), attribute("email")),
		op("in", attribute("env"), "production staging"),
		op(pick(r, "starts_with", "ends_with"), attribute(pick(r, "email", "targetingKey", "env")), pick(r, "@example.com", "@gmail.com", ".com", "user-", "prod")),
		op("sem_ver", attribute("version"), pick(r, "=", "==", "!=", ">=", "<", "^", "~"), pick(r, "2.0.0", "v1.0.0", "2.1", "latest")),
		op(pick(r, "<", "<=", ">", ">="), attribute(pick(r, "load", "$flagd.timestamp")), pick[any](r, 0, 7, "5", 1e12)),
		op("<", 1, op(pick(r, "+", "-", "*"), attribute("load"), 3), 11),
		attribute(pick(r, "targetingKey", "env", "load")),
		op("missing", pick(r, "env", "email")),
		object{"$ref": pick(r, "staff", "staff", "staff", "nowhere")},
		op(pick(r, "==", "==", "equals"), 1, 1),
	)
}
