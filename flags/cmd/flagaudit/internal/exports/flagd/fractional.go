package flagd

import (
	"cmp"
	"math"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/logic"
)

// fractional reads an optional value to hash, and then the buckets.
func (a *analysis) fractional(args []any, users audience.Share) {
	// flagd evaluates every bucket's rule, whichever bucket the user is in.
	users = a.passing(args, users)
	share := audience.Fraction
	if len(args) > 0 {
		if _, isBucket := args[0].([]any); !isBucket {
			var hashing audience.Share
			hashing, share = a.hashing(args[0])
			a.add(nil, users.And(hashing.Not()))
			users, args = users.And(hashing), args[1:]
		}
	}
	buckets, total, computed := a.buckets(args)
	if computed {
		share = anyBucket("its rollout's weights depend on the context")
	}
	for _, b := range buckets {
		fraction := b.weight / max(total, 1)
		if computed {
			fraction = 0.5
		}
		a.yield(b.result, users.Times(share(fraction)))
	}
	switch {
	case len(buckets) == 0:
		a.add(nil, users)
	case total == 0:
		a.add(nil, users.And(share(0.5)))
	}
}

// hashing returns the users for whom a rule yields something to hash, and the share
// of them that a fraction of the weights gets.
func (a *analysis) hashing(rule any) (users audience.Share, share func(fraction float64) audience.Share) {
	operator, args := logic.Parse(rule)
	if value, known := a.Value(rule); known && value == nil {
		return audience.Share{}, audience.Fraction
	}
	// An attribute from --context counts too: it stands for those that the calls have.
	names := logic.Rules{Attribute: func(name string) (any, bool) {
		return nil, name == "$flagd.flagKey"
	}}.Attributes(rule)
	switch {
	case len(names) == 0:
		return audience.Everybody(), anyBucket("its rollout hashes a constant")
	case operator != "var" && operator != "cat":
		return audience.Unknown("its rollout hashes a computed value"), anyBucket("its rollout hashes a computed value")
	case slices.Contains(names, "targetingKey"):
		return audience.Everybody(), audience.Fraction
	}
	having := audience.Having(a.opts, names[0])
	share = func(fraction float64) audience.Share { return audience.Bucket(names[0], fraction) }
	switch {
	case operator == "var" && len(args) == 1:
		return having, share
	case !having.IsEverybody():
		// The calls that lack the attribute all hash the same text.
		share = anyBucket(cmp.Or(having.WhyUnknown(), "its rollout hashes a constant"))
	}
	return audience.Everybody(), share
}

// anyBucket is the share of a bucket where the weights do not say how the users divide.
func anyBucket(why string) func(fraction float64) audience.Share {
	return func(fraction float64) audience.Share {
		if fraction >= 1 {
			return audience.Everybody()
		}
		return audience.Unknown(why)
	}
}

type bucket struct {
	result any
	weight float64 // 0 if it depends on the context
}

// buckets returns those that a user can fall into. A list that flagd refuses has none.
func (a *analysis) buckets(args []any) (buckets []bucket, total float64, computed bool) {
	for _, arg := range args {
		pair, _ := arg.([]any)
		var written any
		known := true
		if len(pair) > 1 {
			written, known = a.Value(pair[1])
		}
		weight, isNumber := written.(float64)
		if written == nil {
			weight, isNumber = 1, true
		}
		switch {
		case len(pair) > 0 && yieldsList(pair[0]):
			a.mistake = cmp.Or(a.mistake, "a bucket of a fractional yields a list, so it always gives defaultVariant")
			return nil, 0, false
		case !known:
			buckets, computed = append(buckets, bucket{result: pair[0]}), true
		case len(pair) == 0 || !isNumber || weight != math.Trunc(weight) || total+weight > math.MaxInt32:
			a.mistake = cmp.Or(a.mistake, "a fractional needs buckets of a variant and a whole weight, so this one always gives defaultVariant")
			return nil, 0, false
		case weight > 0:
			buckets, total = append(buckets, bucket{pair[0], weight}), total+weight
		}
	}
	return buckets, total, computed
}

func yieldsList(rule any) bool {
	operator, args := logic.Parse(rule)
	return operator == "" && args != nil || slices.Contains([]string{"filter", "map", "merge", "missing", "missing_some"}, operator)
}
