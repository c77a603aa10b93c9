package flagd

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// An analysis works out what targeting rules yield, one flag after another.
type analysis struct {
	now time.Time
	// steps and depth bound the work, since a $ref can repeat a rule or be circular.
	steps, depth int
	exceeded     bool

	flag     flag
	dangling bool
	reached  []exports.Outcome // what anybody can get
}

func newAnalysis(size int, now time.Time) *analysis {
	const allowance, perByte = 200_000, 4
	return &analysis{now: now, steps: allowance + perByte*size}
}

// shares divide the untargeted users. Their weights add up to 1.
type shares = []exports.Share

func (a *analysis) outcome(f flag) (exports.Outcome, error) {
	a.flag, a.dangling, a.reached = f, false, nil
	rule := f.Targeting
	if empty, ok := rule.(map[string]any); ok && len(empty) == 0 {
		rule = nil
	}
	untargeted := a.yield(rule)
	switch {
	case a.exceeded:
		return exports.Outcome{}, errors.New("its $ref rules are circular or expand beyond the limit: simplify $evaluators")
	case a.dangling:
		return exports.Caller(), nil
	}
	return majority(untargeted).Except(a.reached...), nil
}

// majority is unknown if the users of unknown outcome could decide it.
func majority(all shares) exports.Outcome {
	var known shares
	var open exports.Share
	for _, share := range all {
		if share.Outcome.Unknown == "" {
			known = append(known, share)
		} else {
			open = exports.Share{Outcome: share.Outcome, Weight: open.Weight + share.Weight}
		}
	}
	outcome := exports.Split(known, open.Outcome)
	if open.Weight == 0 {
		return outcome
	}
	totals := map[string]float64{"": 0}
	for _, share := range known {
		totals[flagvalue.Key(share.Outcome.Value)] += share.Weight
	}
	leader := flagvalue.Key(outcome.Value)
	for value, total := range totals {
		if value != leader && total+open.Weight >= totals[leader] {
			return open.Outcome
		}
	}
	return outcome
}

// enter returns the operator and the arguments of a rule, after any $ref. For a
// literal, the operator is empty and the only argument is the literal. The caller
// defers leave.
func (a *analysis) enter(rule any) (operator string, args []any) {
	a.depth++
	for hops := 0; ; hops++ {
		if a.steps--; a.steps < 0 || a.depth+hops > document.MaxDepth {
			a.exceeded = true
		}
		if a.exceeded {
			return "", []any{nil}
		}
		object, _ := rule.(map[string]any)
		if len(object) != 1 {
			return "", []any{rule}
		}
		for operator, rule = range object {
			if args, _ = rule.([]any); args == nil {
				args = []any{rule}
			}
		}
		if operator == "" {
			return "", []any{object}
		}
		if operator != "$ref" {
			a.steps -= len(args)
			return operator, args
		}
		name, _ := rule.(string)
		rule = a.flag.evaluators[name]
		a.dangling = a.dangling || rule == nil
	}
}

func (a *analysis) leave() { a.depth-- }

// yield returns what the untargeted users get from a rule, and notes in
// a.reached what anybody can.
func (a *analysis) yield(rule any) shares {
	operator, args := a.enter(rule)
	defer a.leave()
	switch {
	case operator == "":
		return a.everybody(a.variant(args[0]))
	case operator == "if" || operator == "?:":
		return a.chain(args)
	case operator == "fractional":
		return a.fractional(args)
	case a.isBoolean(rule):
		return a.chain([]any{rule, true, false})
	}
	a.search(rule)
	return a.everybody(exports.Unknown("its targeting computes the variant's name"))
}

func (a *analysis) everybody(outcome exports.Outcome) shares {
	a.reached = append(a.reached, outcome)
	return shares{{Outcome: outcome, Weight: 1}}
}

func (a *analysis) variant(result any) exports.Outcome {
	if result == nil {
		if result = a.flag.DefaultVariant; result == nil || result == "" {
			return exports.Caller()
		}
	}
	switch result := result.(type) {
	case string:
		return exports.One(a.flag.Variants[result])
	case bool, json.Number:
		return exports.One(a.flag.Variants[flagvalue.Key(result)])
	}
	return exports.Caller()
}

// chain reads condition, result, condition, result, ..., and a final else.
func (a *analysis) chain(args []any) shares {
	var last any
	var candidates []shares
	for ; len(args) >= 2; args = args[2:] {
		switch a.matches(args[0]) {
		case nobody:
		case few:
			a.yield(args[1])
		case everybody:
			return a.oneOf(append(candidates, a.yield(args[1])), unsureCondition)
		default:
			candidates = append(candidates, a.yield(args[1]))
		}
	}
	if len(args) == 1 {
		last = args[0]
	}
	return a.oneOf(append(candidates, a.yield(last)), unsureCondition)
}

const unsureCondition = "a condition in its targeting may match most users"

// oneOf returns what the untargeted users get, when it is not known how they
// divide among the candidates.
func (a *analysis) oneOf(candidates []shares, why string) shares {
	if len(candidates) == 1 {
		return candidates[0]
	}
	first := majority(candidates[0])
	if slices.ContainsFunc(candidates[1:], func(c shares) bool {
		other := majority(c)
		return other.Unknown != first.Unknown || !flagvalue.Equal(other.Value, first.Value)
	}) {
		return a.everybody(exports.Unknown(why))
	}
	return candidates[0]
}
