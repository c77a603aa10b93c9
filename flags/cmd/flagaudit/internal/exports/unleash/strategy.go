package unleash

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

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

type constraint struct {
	Field    string `json:"contextName"`
	Operator string `json:"operator"`
	Inverted bool   `json:"inverted"`
}

type segment struct {
	ID          int          `json:"id"`
	Constraints []constraint `json:"constraints"`
}

func segmentLeftOut() audience.Share {
	return audience.Unknown("the export leaves out a segment's constraints, which /api/client/features shows")
}

// segmentsByID returns the users in each segment.
func (b body) segmentsByID() (map[int]audience.Share, error) {
	segments := make(map[int]audience.Share, len(b.Segments))
	for _, s := range b.Segments {
		if _, twice := segments[s.ID]; twice {
			return nil, fmt.Errorf("segment %d occurs twice: remove one, or export the flags again", s.ID)
		}
		segments[s.ID] = meetingAll(s.Constraints)
		if s.Constraints == nil && b.isExport() {
			segments[s.ID] = segmentLeftOut()
		}
	}
	return segments, nil
}

func meetingAll(constraints []constraint) audience.Share {
	users := audience.Everybody()
	for _, c := range constraints {
		users = users.And(c.meeting())
	}
	return users
}

func (c constraint) meeting() audience.Share {
	switch {
	case c.Operator == "DATE_AFTER" || c.Operator == "DATE_BEFORE":
		return audience.Unknown("a date constraint may match everybody")
	case c.Inverted != (c.Operator == "NOT_IN"):
		return audience.Unknown("a negated constraint may match nearly everybody")
	case c.Field == "environment":
		// The client sets this field once, for all its calls.
		return audience.Unknown("a constraint on the environment may match everybody")
	}
	return audience.Targeted()
}

// matching returns the users whom the strategy matches, constraints apart.
func (s strategy) matching() audience.Share {
	switch s.Name {
	case "default":
		return audience.Everybody()
	case "flexibleRollout":
		stickiness, _ := s.Parameters["stickiness"].(string)
		return s.rollout("rollout", cmp.Or(stickiness, "default"))
	case "gradualRolloutRandom":
		return s.rollout("percentage", "random")
	case "gradualRolloutUserId":
		return s.rollout("percentage", "userId")
	case "gradualRolloutSessionId":
		return s.rollout("percentage", "sessionId")
	case "userWithId", "remoteAddress", "applicationHostname":
		return audience.Targeted()
	}
	return audience.Unknown(fmt.Sprintf("strategy %.60q is for the application to decide", s.Name))
}

func (s strategy) rollout(parameter, stickiness string) audience.Share {
	percentage, err := strconv.ParseFloat(fmt.Sprint(s.Parameters[parameter]), 64)
	if err != nil {
		return audience.Share{}
	}
	// Users fall into 100 whole buckets.
	users := audience.Fraction(math.Floor(percentage) / 100)
	if stickiness == "default" || stickiness == "random" {
		return users
	}
	return users.And(audience.Unknown(fmt.Sprintf("a rollout matches only the calls whose context has %.60q", stickiness)))
}
