package audience

import (
	"cmp"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Exceptions are what the rules serve that match only some users. The zero value has none.
type Exceptions struct {
	outcomes []exports.Outcome
	wide     []wideRule
}

type wideRule struct {
	outcome exports.Outcome
	why     string
}

// Add records a rule that gives the users an outcome. They are not a rollout's fraction.
func (e *Exceptions) Add(users Share, outcome exports.Outcome) {
	if users.IsNobody() {
		return
	}
	e.outcomes = append(e.outcomes, outcome)
	if users.most > 0 {
		e.wide = append(e.wide, wideRule{outcome, cmp.Or(users.whyUnknown, "a negated rule may match most users")})
	}
}

// To returns the flag's outcome, given that of the users who match none of the rules.
func (e *Exceptions) To(rest exports.Outcome) exports.Outcome {
	for _, rule := range e.wide {
		if !sameMajority(rule.outcome, rest) {
			return exports.Unknown(rule.why)
		}
	}
	return rest.Except(e.outcomes...)
}
