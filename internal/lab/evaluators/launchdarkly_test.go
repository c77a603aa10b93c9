//go:build long

package evaluators

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/launchdarkly/go-sdk-common/v3/ldcontext"
	"github.com/launchdarkly/go-sdk-common/v3/ldvalue"
	evaluation "github.com/launchdarkly/go-server-sdk-evaluation/v3"
	"github.com/launchdarkly/go-server-sdk-evaluation/v3/ldmodel"
)

const segmentCount = 12

type sdkData struct {
	Flags    map[string]*ldmodel.FeatureFlag
	Segments map[string]*ldmodel.Segment
}

func (d sdkData) GetFeatureFlag(key string) *ldmodel.FeatureFlag { return d.Flags[key] }
func (d sdkData) GetSegment(key string) *ldmodel.Segment         { return d.Segments[key] }

func TestLaunchDarkly(t *testing.T) {
	forSeeds(t, func(t *testing.T, r *rand.Rand) {
		flags, segments := object{}, object{}
		for i := range segmentCount {
			key := fmt.Sprint("s", i)
			rule := object{"clauses": ldClauses(r, i), "weight": pick[any](r, nil, nil, 10000, 90000), "rolloutContextKind": pick(r, "user", "user", "team")}
			segments[key] = object{"key": key, "salt": key, "included": pick(r, list{}, list{"lee"}), "excluded": pick(r, list{}, list{"kim"}), "rules": list{rule}}
		}
		for i := range flagCount {
			key := fmt.Sprint("f", i)
			flags[key] = ldFlag(r, key, i)
		}
		export := toJSON(t, object{"flags": flags, "segments": segments})

		var data sdkData
		if err := json.Unmarshal(export, &data); err != nil {
			t.Fatal(err)
		}
		sdk := evaluation.NewEvaluator(data)
		holdTo(t, export, flags, func(key string, context object) string {
			user := ldcontext.NewBuilder(fmt.Sprint(context["targetingKey"]))
			for name, value := range context {
				user.SetValue(name, ldvalue.CopyArbitraryValue(value))
			}
			value := sdk.Evaluate(data.Flags[key], user.Build(), nil).Detail.Value
			if value.IsNull() {
				return callerDefault
			}
			return value.JSONString()
		})
	})
}

func ldFlag(r *rand.Rand, key string, earlier int) object {
	var rules, prerequisites list
	for range r.IntN(3) {
		rule := ldServing(r)
		rule["clauses"] = ldClauses(r, segmentCount)
		rules = append(rules, rule)
	}
	if r.IntN(5) == 0 {
		prerequisites = list{object{"key": fmt.Sprint("f", r.IntN(earlier+1)), "variation": r.IntN(2)}}
	}
	return object{
		"key": key, "salt": key, "on": r.IntN(8) > 0, "variations": list{"A", "B", "A"}, "offVariation": pick[any](r, 0, 1, nil),
		"targets":        pick(r, nil, list{object{"values": list{"kim"}, "variation": r.IntN(3)}}),
		"contextTargets": pick(r, nil, nil, list{object{"contextKind": "user", "variation": r.IntN(3)}, object{"contextKind": "team", "values": list{"t"}, "variation": 1}}),
		"prerequisites":  prerequisites, "rules": rules, "fallthrough": ldServing(r),
	}
}

func ldServing(r *rand.Rand) object {
	if r.IntN(4) > 0 {
		return object{"variation": pick(r, 0, 0, 0, 1, 1, 1, 2, 3)}
	}
	weights := pick(r, list{10000, 90000}, list{90000, 10000}, list{0, 100000}, list{5000, 5000})
	rollout := pick(r, object{}, object{}, object{"contextKind": "team"}, object{"bucketBy": "email"}, object{"bucketBy": "env"},
		object{"bucketBy": "email", "kind": "experiment"})
	rollout["variations"] = list{object{"variation": r.IntN(3), "weight": weights[0]}, object{"variation": r.IntN(3), "weight": weights[1]}}
	return object{"rollout": rollout}
}

// ldClauses may name the first so many segments, and one that is missing.
func ldClauses(r *rand.Rand, segments int) (clauses list) {
	test := func(attribute, op string, values ...any) object {
		return object{"attribute": attribute, "op": op, "values": values}
	}
	for range 1 + r.IntN(2) {
		clause := pick(r,
			test("key", "in", "kim", "lee"),
			test("role", "in", pick(r, "admin", "member")),
			test(pick(r, "env", "plan", "load"), pick(r, "in", "in", "equals"), pick[any](r, "production", "free", 7, "7")),
			test(pick(r, "email", "key"), pick(r, "startsWith", "endsWith", "contains"), pick(r, "@example.com", "@gmail.com", "@", "user-")),
			test("email", "matches", pick(r, `@example\.com$`, `.*`, `example.com|u`)),
			test("load", pick(r, "lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual", "before", "after"), pick[any](r, 0, 7, "5")),
			test("version", pick(r, "semVerEqual", "semVerLessThan", "semVerGreaterThan"), pick(r, "2.1", "1.5.0", "latest")),
			test("kind", "in", pick(r, "user", "team")),
			test("", "segmentMatch", pick(r, "missing", fmt.Sprint("s", r.IntN(segments+1)-1), fmt.Sprint("s", r.IntN(segments+1)-1))),
		)
		clause["negate"], clause["contextKind"] = r.IntN(5) == 0, pick(r, "user", "user", "user", "user", "user", "team")
		clauses = append(clauses, clause)
	}
	return clauses
}
