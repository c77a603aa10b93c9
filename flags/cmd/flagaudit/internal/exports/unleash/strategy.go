package unleash

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

type strategy struct {
	Name        string                     `json:"name"`
	Disabled    bool                       `json:"disabled"`
	Parameters  map[string]flagvalue.Value `json:"parameters"`
	Constraints []constraint               `json:"constraints"`
	Segments    []int                      `json:"segments"`
	Variants    []variant                  `json:"variants"`

	// Only an export has these.
	Feature      string  `json:"featureName"`
	Environment  string  `json:"environment"`
	ID           string  `json:"id"`
	StrategyName string  `json:"strategyName"`
	SortOrder    float64 `json:"sortOrder"`
}

type segment struct {
	ID          int          `json:"id"`
	Constraints []constraint `json:"constraints"`
}

func segmentLeftOut() audience.Share {
	return audience.Unknown("the export leaves out a segment's constraints, which /api/client/features shows")
}

// segmentsByID returns the users in each segment.
func (b body) segmentsByID(ctx context) (map[int]audience.Share, error) {
	segments := make(map[int]audience.Share, len(b.Segments))
	for _, s := range b.Segments {
		if _, twice := segments[s.ID]; twice {
			return nil, fmt.Errorf("segment %d occurs twice: remove one, or export the flags again", s.ID)
		}
		segments[s.ID] = ctx.meetingAll(s.Constraints)
		if s.Constraints == nil && b.isExport() {
			segments[s.ID] = segmentLeftOut()
		}
	}
	return segments, nil
}

// matching returns the users whom the strategy matches, constraints apart.
func (s strategy) matching(ctx context) audience.Share {
	switch s.Name {
	case "default":
		return audience.Everybody()
	case "flexibleRollout":
		stickiness, _ := s.Parameters["stickiness"].(string)
		return s.rollout(ctx, "rollout", cmp.Or(stickiness, "default"))
	case "gradualRolloutRandom":
		return s.rollout(ctx, "percentage", "random")
	case "gradualRolloutUserId":
		return s.rollout(ctx, "percentage", "userId")
	case "gradualRolloutSessionId":
		return s.rollout(ctx, "percentage", "sessionId")
	case "userWithId":
		return ctx.listing("userId", s.Parameters["userIds"], strings.TrimSpace)
	case "remoteAddress":
		return ctx.fromAddresses(s.Parameters["IPs"])
	case "applicationHostname":
		return ctx.listing("hostname", s.Parameters["hostNames"], strings.ToLower)
	}
	return audience.Unknown(fmt.Sprintf("strategy %.60q is for the application to decide", s.Name))
}

func (s strategy) rollout(ctx context, parameter, stickiness string) audience.Share {
	percentage, err := strconv.ParseFloat(fmt.Sprint(s.Parameters[parameter]), 64)
	if err != nil {
		return audience.Share{}
	}
	// Users fall into 100 whole buckets.
	fraction := math.Floor(percentage) / 100
	if stickiness == "default" || stickiness == "random" {
		return audience.Fraction(fraction)
	}
	if given, known := ctx.field(stickiness); known && given == "" {
		return audience.Share{}
	}
	return audience.Bucket(stickiness, fraction).And(audience.Having(ctx.opts, ctx.key(stickiness)))
}
