package audience

import (
	"cmp"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A Tally divides the users among results. It is complete, and can be read,
// once each user has been added exactly once. The zero value is ready to use.
type Tally[R comparable] struct {
	results    []R
	bounds     map[R]bounds
	most       float64 // the sum of the upper bounds
	whyUnknown string
}

type bounds struct{ least, most float64 }

// Add records that the users in s get result.
func (t *Tally[R]) Add(result R, s Share) {
	if s.IsNobody() {
		return
	}
	if t.bounds == nil {
		t.bounds = map[R]bounds{}
	}
	sum, seen := t.bounds[result]
	if !seen {
		t.results = append(t.results, result)
	}
	t.bounds[result] = bounds{sum.least + s.least, sum.most + s.most}
	t.most += s.most
	t.whyUnknown = cmp.Or(t.whyUnknown, s.whyUnknown)
}

// Results returns the results that anybody gets, in the order they were added.
func (t *Tally[R]) Results() []R { return slices.Clone(t.results) }

// Of returns the users who get one of the results. Its cost does not grow with the tally.
func (t *Tally[R]) Of(results ...R) Share {
	var sum bounds
	counted := map[R]bool{}
	for _, result := range results {
		if own, reached := t.bounds[result]; reached && !counted[result] {
			counted[result] = true
			sum = bounds{sum.least + own.least, sum.most + own.most}
		}
	}
	switch len(counted) {
	case 0:
		return Share{}
	case len(t.results):
		return Everybody()
	}
	s := Share{most: min(1, sum.most), anybody: true}
	// Whoever cannot get another result gets one of these.
	s.least = min(s.most, max(sum.least, 1-(t.most-sum.most)))
	if s.most-s.least > rounding {
		s.whyUnknown = t.whyUnknown
	}
	return s
}

// Outcome returns what the users get, given what each result serves.
func (t *Tally[R]) Outcome(serves func(R) exports.Outcome) exports.Outcome {
	outcomes := make([]exports.Outcome, len(t.results))
	atMost := make([]exports.Share, len(t.results))
	for i, result := range t.results {
		outcomes[i] = serves(result)
		atMost[i] = exports.Share{Outcome: outcomes[i], Weight: t.bounds[result].most}
	}
	if len(outcomes) == 1 {
		return outcomes[0]
	}
	leader := exports.Split(atMost, exports.Caller())
	if leader.Unknown != "" {
		return exports.Unknown(cmp.Or(t.whyUnknown, leader.Unknown))
	}

	// The leader must still lead with its fewest users against the others' most.
	var led []R
	var open exports.Share
	var worstCase []exports.Share
	for i, result := range t.results {
		switch {
		case sameMajority(outcomes[i], leader):
			led = append(led, result)
		case outcomes[i].Unknown != "":
			open.Outcome, open.Weight = outcomes[i], open.Weight+atMost[i].Weight
		default:
			worstCase = append(worstCase, atMost[i])
		}
	}
	if open.Weight > 0 {
		// The users whose outcome is unknown may all join the runner-up.
		if t.Of(led...).least <= 0.5+rounding {
			return open.Outcome
		}
		worstCase = nil
	}
	worstCase = append(worstCase, exports.Share{Outcome: leader, Weight: t.Of(led...).least})
	if worst := exports.Split(worstCase, leader); !sameMajority(worst, leader) {
		return exports.Unknown(cmp.Or(t.whyUnknown, worst.Unknown, "its rollout has no largest share"))
	}
	return leader.Except(outcomes...).Reaching(t.Of(led...).least)
}

func sameMajority(a, b exports.Outcome) bool {
	return a.Unknown == b.Unknown && flagvalue.Equal(a.Value, b.Value)
}
