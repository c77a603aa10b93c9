// Package exports models what a flag service serves in production. Each
// folder below it reads one service's format into that model.
package exports

import (
	"cmp"
	"slices"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Serves says who gets what.
type Serves string

// The three kinds of outcome.
const (
	ServesOne    Serves = "one"    // everybody gets one value
	ServesVaries Serves = "varies" // it depends on who asks
	ServesCaller Serves = "caller" // everybody gets the call site's default back
)

// An Outcome is what evaluations of a flag get.
type Outcome struct {
	Serves Serves
	// Value is what everybody gets or, if it varies, what the untargeted majority
	// gets. It is nil if that is the call site's default, or unknown.
	Value flagvalue.Value
	// Unknown says why the majority's value cannot be told. Only one that varies has it.
	Unknown string
	// Plurality is the fraction of the users who get Value, if that is the largest
	// share but no more than half. Otherwise it is 0.
	Plurality float64
}

// Caller is the outcome in which the call site's default comes back.
func Caller() Outcome { return Outcome{Serves: ServesCaller} }

// One is the outcome in which everybody gets v. A nil v is [Caller].
func One(v flagvalue.Value) Outcome {
	if v == nil {
		return Caller()
	}
	return Outcome{Serves: ServesOne, Value: v}
}

// Unknown is an outcome that varies, with a majority that cannot be told.
func Unknown(why string) Outcome { return Outcome{Serves: ServesVaries, Unknown: why} }

// Except returns the outcome in which the majority gets o, and targeted users
// get one of the others. If they all agree, that is o.
func (o Outcome) Except(targeted ...Outcome) Outcome {
	if slices.ContainsFunc(targeted, func(t Outcome) bool { return !o.agrees(t) }) {
		o.Serves = ServesVaries
	}
	return o
}

func (o Outcome) agrees(other Outcome) bool {
	return o.Serves == other.Serves && o.Unknown == other.Unknown && flagvalue.Equal(o.Value, other.Value)
}

// A Share is one part of a percentage rollout.
type Share struct {
	Outcome Outcome
	Weight  float64 // relative to the others
}

// Split returns the outcome of a rollout. Shares that agree count together, and
// the largest is the majority; a tie leaves it unknown. With no positive
// weight, the outcome is otherwise.
func Split(shares []Share, otherwise Outcome) Outcome {
	type identity struct{ value, unknown string }
	totals := map[identity]*Share{}
	var merged []*Share
	var reachable []Outcome
	var sum float64
	for _, share := range shares {
		if share.Weight <= 0 {
			continue
		}
		sum += share.Weight
		reachable = append(reachable, share.Outcome)
		id := identity{flagvalue.Key(share.Outcome.Value), share.Outcome.Unknown}
		if total := totals[id]; total != nil {
			total.Weight += share.Weight
			continue
		}
		totals[id] = &share
		merged = append(merged, &share)
	}
	if len(merged) == 0 {
		return otherwise
	}
	slices.SortStableFunc(merged, func(a, b *Share) int { return cmp.Compare(b.Weight, a.Weight) })
	if len(merged) > 1 && merged[0].Weight-merged[1].Weight <= rounding*merged[0].Weight {
		return Unknown("its rollout has no largest share")
	}
	return merged[0].Outcome.Except(reachable...).Reaching(merged[0].Weight / sum)
}

// Reaching returns o as the outcome of which that fraction of the users get the value.
func (o Outcome) Reaching(fraction float64) Outcome {
	if o.Plurality = 0; o.Unknown == "" && fraction <= 0.5+rounding {
		o.Plurality = fraction
	}
	return o
}

const rounding = 1e-9
