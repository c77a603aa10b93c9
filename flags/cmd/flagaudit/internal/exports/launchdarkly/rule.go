package launchdarkly

import (
	"cmp"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

// A rule serves a variation or a rollout. A flag's fallthrough is one without clauses.
type rule struct {
	Variation *int `json:"variation"`
	Rollout   struct {
		Kind        string `json:"kind"`
		ContextKind string `json:"contextKind"`
		BucketBy    string `json:"bucketBy"`
		Variations  []struct {
			Variation int     `json:"variation"`
			Weight    float64 `json:"weight"`
		} `json:"variations"`
	} `json:"rollout"`
	Clauses  []clause `json:"clauses"`
	Disabled bool     `json:"disabled"`
}

type segment struct {
	Included         []any    `json:"included"`
	Excluded         []any    `json:"excluded"`
	IncludedContexts []target `json:"includedContexts"`
	ExcludedContexts []target `json:"excludedContexts"`
	// Unbounded marks a big segment, whose list of members is kept elsewhere.
	Unbounded bool `json:"unbounded"`
	Rules     []struct {
		Clauses     []clause `json:"clauses"`
		Weight      *float64 `json:"weight"`
		ContextKind string   `json:"rolloutContextKind"`
		BucketBy    string   `json:"bucketBy"`
	} `json:"rules"`
	Deleted bool `json:"deleted"`
}

// wholeWeight is the sum of a rollout's weights.
const wholeWeight = 100000

// A matcher works out whom rules match. It evaluates each segment once.
type matcher struct {
	opts exports.Options
	// segments is nil for the REST list, which leaves them out.
	segments map[string]segment
	members  map[string]audience.Share
	depth    int
}

func (m *matcher) rule(r rule) audience.Share {
	if r.Disabled {
		return audience.Share{}
	}
	return m.clauses(r.Clauses)
}

func (m *matcher) clauses(all []clause) audience.Share {
	users := audience.Everybody()
	for _, c := range all {
		users = users.And(m.clause(c))
	}
	return users
}

// listed returns the users whom a list of keys names.
func (m *matcher) listed(kind string, keys []any) audience.Share {
	return m.clause(clause{ContextKind: cmp.Or(kind, userKind), Attribute: "key", Op: "in", Values: keys})
}

func (m *matcher) listedAny(users []any, others []target) audience.Share {
	named := m.listed(userKind, users)
	for _, t := range others {
		named = named.Or(m.listed(t.ContextKind, t.Values))
	}
	return named
}

func (m *matcher) segment(key string) audience.Share {
	s, exists := m.segments[key]
	switch users, done := m.members[key]; {
	case done:
		return users
	case m.segments == nil:
		return audience.Unknown("the REST list leaves out a segment's rules, which /sdk/latest-all shows")
	case !exists || s.Deleted:
		return audience.Share{}
	}
	m.members[key] = audience.Unknown("its segments form a cycle, or too long a chain")
	if m.depth >= document.MaxDepth {
		return m.members[key]
	}
	m.depth++
	defer func() { m.depth-- }()

	var users audience.Share
	for _, r := range s.Rules {
		matching := m.clauses(r.Clauses)
		if r.Weight != nil {
			hashed, name := m.hashing(r.ContextKind, r.BucketBy)
			inBucket := audience.Bucket(name, *r.Weight/wholeWeight).And(hashed)
			matching = matching.And(m.having(r.ContextKind)).And(inBucket.Or(hashed.Not().And(audience.If(*r.Weight > 0))))
		}
		users = users.Or(matching)
	}
	users = m.listedAny(s.Included, s.IncludedContexts).Or(users.And(m.listedAny(s.Excluded, s.ExcludedContexts).Not()))
	if s.Unbounded {
		users = users.Or(audience.Unknown("the members of a big segment are not in the export"))
	}
	m.members[key] = users
	return users
}

// hashing returns the calls that have what a rollout hashes, and that attribute's
// name. The others fall into the first bucket.
func (m *matcher) hashing(kind, bucketBy string) (users audience.Share, name string) {
	name = m.attributeName(kind, cmp.Or(bucketBy, "key"))
	if users = m.having(kind); bucketBy != "" && bucketBy != "key" {
		users = users.And(audience.Having(m.opts, name))
	}
	return users, name
}
