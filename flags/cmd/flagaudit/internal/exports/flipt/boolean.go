package flipt

import (
	"math"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func (f *flag) serveBoolean(segments segments) (exports.Flag, error) {
	var (
		shares   []exports.Share
		targeted audience.Exceptions
		taken    float64 // of the 100 buckets that users hash into
	)
	takeUpTo := func(bucket float64, value bool) {
		if bucket = min(bucket, 100); bucket > taken {
			shares = append(shares, exports.Share{Outcome: exports.One(value), Weight: bucket - taken})
			taken = bucket
		}
	}
	for _, r := range f.Rollouts {
		switch {
		case r.Threshold != nil:
			takeUpTo(math.Ceil(r.Threshold.Percentage), r.Threshold.Value)
		case r.Segment != nil:
			matches, err := segments.reachOf(r.Segment)
			if err != nil {
				return exports.Flag{}, err
			}
			if matches.IsEverybody() {
				takeUpTo(100, r.Segment.Value)
			} else if taken < 100 {
				targeted.Add(matches, exports.One(r.Segment.Value))
			}
		}
	}
	takeUpTo(100, f.Enabled)
	outcome := targeted.To(exports.Split(shares, exports.Caller()))
	return exports.Flag{Outcome: outcome, ByType: map[flagvalue.Type]exports.Outcome{flagvalue.Boolean: outcome}}, nil
}
