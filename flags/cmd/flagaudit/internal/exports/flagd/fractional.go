package flagd

import (
	"math"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// fractional reads an optional value to hash, and then the buckets.
func (a *analysis) fractional(args []any) shares {
	sameBucket := false
	if len(args) > 0 {
		if _, isBucket := args[0].([]any); !isBucket {
			hashed, fixed, _ := a.withoutContext(args[0])
			if fixed && hashed == nil {
				return a.yield(nil)
			}
			a.search(args[0])
			sameBucket, args = fixed, args[1:]
		}
	}
	buckets, total, computed := a.buckets(args)
	var candidates []shares
	var all shares
	for _, b := range buckets {
		inner := a.yield(b.result)
		candidates = append(candidates, inner)
		for _, share := range inner {
			all = append(all, exports.Share{Outcome: share.Outcome, Weight: share.Weight * b.weight / max(total, 1)})
		}
	}
	if total == 0 {
		candidates = append(candidates, a.yield(nil))
	}
	switch {
	case computed || total == 0:
		return a.oneOf(candidates, "its rollout's weights depend on the context")
	case sameBucket:
		return a.oneOf(candidates, "its rollout hashes a constant")
	}
	return all
}

type bucket struct {
	result any
	weight float64 // 0 if it depends on the context
}

// buckets returns those that a user can fall into. A list that flagd refuses has none.
func (a *analysis) buckets(args []any) (buckets []bucket, total float64, computed bool) {
	for _, arg := range args {
		pair, _ := arg.([]any)
		if len(pair) == 0 {
			return nil, 0, false
		}
		weight, known := 1.0, true
		if len(pair) > 1 && pair[1] != nil {
			weight, known = a.number(pair[1])
		}
		switch {
		case !known:
			if _, isRule := pair[1].(map[string]any); !isRule {
				return nil, 0, false
			}
			a.search(pair[1])
			buckets, computed = append(buckets, bucket{result: pair[0]}), true
		case weight != math.Trunc(weight) || total+weight > math.MaxInt32:
			return nil, 0, false
		case weight > 0:
			buckets, total = append(buckets, bucket{pair[0], weight}), total+weight
		}
	}
	return buckets, total, computed
}
