package audience

import (
	"math/rand/v2"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

func majorityIn(s Share) exports.Outcome {
	var t Tally[bool]
	t.Add(true, s)
	t.Add(false, s.Not())
	return t.Outcome(func(in bool) exports.Outcome { return exports.One(in) })
}

func TestMajority(t *testing.T) {
	most := func(v bool) exports.Outcome { return exports.One(v).Except(exports.One(!v)) }
	for name, c := range map[string]struct {
		share Share
		want  exports.Outcome
	}{
		"nobody":                   {Share{}, exports.One(false)},
		"everybody":                {Fraction(1).And(Everybody()), exports.One(true)},
		"targeted":                 {Targeted(), most(false)},
		"all but targeted":         {Targeted().Not(), most(true)},
		"tie":                      {Fraction(.5), exports.Unknown("its rollout has no largest share")},
		"independent":              {Fraction(.7).Times(Fraction(.7)), most(false)},
		"overlap is enough":        {Fraction(.8).And(Fraction(.8)), most(true)},
		"overlap decides":          {Fraction(.7).And(Fraction(.7)), exports.Unknown("it combines rollouts that may or may not reach the same users")},
		"the unknown decides":      {Fraction(.6).And(Unknown("why")), exports.Unknown("why")},
		"the unknown is too small": {Fraction(.4).And(Unknown("why")), most(false)},
	} {
		if got := majorityIn(c.share); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestBoundsHoldForAnyOverlap(t *testing.T) {
	const users = 20
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		share := Everybody()
		var outside [users]bool
		for range 4 {
			size := random.IntN(users + 1)
			share = share.And(Fraction(float64(size) / users)).Not()
			for _, user := range random.Perm(users)[size:] {
				outside[user] = true
			}
			for user := range outside {
				outside[user] = !outside[user]
			}
		}
		inside := 0
		for _, out := range outside {
			if !out {
				inside++
			}
		}
		if got := majorityIn(share); got.Unknown == "" && (got.Value != (inside > users/2) || inside == users/2) {
			t.Fatalf("%+v gives %+v, but holds %d of %d users", share, got, inside, users)
		}
	}
}
