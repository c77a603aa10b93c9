package unleash

import (
	"fmt"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

type feature struct {
	Name         string       `json:"name"`
	Enabled      *bool        `json:"enabled"`
	Archived     bool         `json:"archived"`
	ArchivedAt   string       `json:"archivedAt"`
	Strategies   []strategy   `json:"strategies"`
	Variants     []variant    `json:"variants"`
	Dependencies []dependency `json:"dependencies"`

	context  context
	segments map[int]audience.Share
	exported bool // what its document lacks may still exist in production
}

func validate(features map[string]*feature) error {
	for _, name := range slices.Sorted(maps.Keys(features)) {
		f := features[name]
		if slices.ContainsFunc(f.Strategies, func(s strategy) bool { return s.Name == "" }) {
			return fmt.Errorf("flag %q has a strategy without a name: %s", name, mend)
		}
		if slices.ContainsFunc(f.Dependencies, func(d dependency) bool { return d.Feature == "" }) {
			return fmt.Errorf(`flag %q has a dependency without a "feature": %s`, name, mend)
		}
	}
	return nil
}

// A route is where a user's evaluation ends: at the index of a strategy with
// variants of its own, or at one of the constants.
type route int

const (
	off route = -1 - iota
	onWithFlagVariants
)

// routes divides the users by the first strategy that matches them, parents apart.
func (f *feature) routes() *audience.Tally[route] {
	var t audience.Tally[route]
	rest := audience.Everybody()
	switch {
	case f.Enabled == nil || !*f.Enabled:
		t.Add(off, rest)
		return &t
	case !slices.ContainsFunc(f.Strategies, func(s strategy) bool { return !s.Disabled }):
		t.Add(onWithFlagVariants, rest)
		return &t
	}
	for i, s := range f.Strategies {
		if s.Disabled {
			continue
		}
		inSegments, found := f.inSegments(s.Segments)
		if !found {
			break
		}
		matching := s.matching(f.context).And(f.context.meetingAll(s.Constraints)).And(inSegments)
		to := onWithFlagVariants
		if len(s.Variants) > 0 {
			to = route(i)
			if _, grouped := s.Parameters["groupId"].(string); !grouped {
				to = off
			}
		}
		t.Add(to, rest.And(matching))
		rest = rest.And(matching.Not())
	}
	t.Add(off, rest)
	return &t
}

// inSegments returns the users in all the segments, and false if one does not exist.
func (f *feature) inSegments(ids []int) (audience.Share, bool) {
	users := audience.Everybody()
	for _, id := range ids {
		members, found := f.segments[id]
		if !found {
			if !f.exported {
				return audience.Share{}, false
			}
			members = segmentLeftOut()
		}
		users = users.And(members)
	}
	return users, true
}

// invalid says where the client gives up on a flag that is on.
func (f *feature) invalid() string {
	for _, s := range f.Strategies {
		if _, found := f.inSegments(s.Segments); !found && !s.Disabled && f.Enabled != nil && *f.Enabled {
			return "one of its strategies names a missing segment, at which the client stops with false"
		}
	}
	return ""
}
