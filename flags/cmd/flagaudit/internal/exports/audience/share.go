// Package audience works out who gets what where rollouts, targeting and other
// flags combine. It keeps bounds on each share of the users, so that a majority
// is named only if it holds however the shares overlap.
package audience

import "cmp"

const rounding = 1e-9

// A Share is a part of the users. The zero value is nobody.
type Share struct {
	// least and most bound the share's fraction of the untargeted users.
	least, most float64
	// anybody and everybody say whether it may hold some user, and holds all.
	// Targeted users count for these two.
	anybody, everybody bool
	// whyUnknown says why least and most differ.
	whyUnknown string
}

// Everybody is all users.
func Everybody() Share { return Share{least: 1, most: 1, anybody: true, everybody: true} }

// Targeted is some users who are singled out, and so not of the majority.
func Targeted() Share { return Share{anybody: true} }

// Unknown is anything from nobody to everybody.
func Unknown(why string) Share { return Share{most: 1, anybody: true, whyUnknown: why} }

// Fraction is the share that a rollout reaches, from 0 to 1.
func Fraction(f float64) Share {
	switch {
	case f >= 1:
		return Everybody()
	case f > 0:
		return Share{least: f, most: f, anybody: true}
	}
	return Share{}
}

// IsNobody reports whether no user can be in s.
func (s Share) IsNobody() bool { return !s.anybody }

// IsEverybody reports whether every user is in s.
func (s Share) IsEverybody() bool { return s.everybody }

// MayExceedHalf reports whether more than half of the untargeted users can be in s.
func (s Share) MayExceedHalf() bool { return s.most > 0.5+rounding }

// Not returns the users outside s.
func (s Share) Not() Share {
	return Share{least: 1 - s.most, most: 1 - s.least, anybody: !s.everybody, everybody: !s.anybody, whyUnknown: s.whyUnknown}
}

// And returns the users in both shares, which may overlap in any way.
func (s Share) And(other Share) Share {
	return s.meet(other, max(0, s.least+other.least-1), min(s.most, other.most))
}

// Times returns the users in both shares, which are drawn independently.
func (s Share) Times(other Share) Share {
	return s.meet(other, s.least*other.least, s.most*other.most)
}

func (s Share) meet(other Share, least, most float64) Share {
	both := Share{least: least, most: most, anybody: s.anybody && other.anybody, everybody: s.everybody && other.everybody}
	if most-least > rounding {
		both.whyUnknown = cmp.Or(s.whyUnknown, other.whyUnknown, "it combines rollouts that may or may not reach the same users")
	}
	return both
}

// Or returns the users in either share, which may overlap in any way.
func (s Share) Or(other Share) Share { return s.Not().And(other.Not()).Not() }

// If is everybody if holds, and otherwise nobody.
func If(holds bool) Share {
	if holds {
		return Everybody()
	}
	return Share{}
}

// Negated returns the users whom the negation of a rule matches. All but a few
// targeted users are an unknown share, since services differ on a call that lacks
// the attribute, and the few may be all the callers of one program.
func (s Share) Negated() Share {
	if s.anybody && s.most == 0 {
		return Unknown("a negated rule may match most users")
	}
	return s.Not()
}

// WhyUnknown says why the size of s is not known, and is empty if it is.
func (s Share) WhyUnknown() string { return s.whyUnknown }
