package flipt

import (
	"errors"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// A reach is how many users a segment matches. Wider ones are greater.
type reach int

const (
	nobody reach = iota
	minority
	perhapsMost
	everybody
)

type segments map[text]reach

type segment struct {
	MatchType   string       `json:"match_type"`
	Constraints []constraint `json:"constraints"`
}

type constraint struct {
	Type     string `json:"type"`
	Operator text   `json:"operator"`
}

func readSegments(files []*file) (segments, error) {
	all := segments{}
	for _, file := range files {
		for i, entry := range file.Segments {
			key, ok := keyOf(entry)
			if !ok {
				return nil, fmt.Errorf("entry %d of segments has no key: give it one", i+1)
			}
			if _, twice := all[key]; twice {
				return nil, fmt.Errorf("segment %q is defined twice: remove one", key)
			}
			var s segment
			if err := document.Into(document.Document(entry), &s); err != nil {
				return nil, fmt.Errorf("segment %q: %w", key, err)
			}
			all[key] = s.reach()
		}
	}
	return all, nil
}

func (s segment) reach() reach {
	if len(s.Constraints) == 0 {
		return everybody
	}
	var parts []reach
	for _, c := range s.Constraints {
		parts = append(parts, c.reach())
	}
	return combine(parts, s.MatchType != "ANY_MATCH_TYPE")
}

// reach tells apart the constraints that a user with nothing but a key meets.
func (c constraint) reach() reach {
	wide := []text{"empty", "notpresent"}
	if c.Type == "ENTITY_ID_COMPARISON_TYPE" {
		wide = []text{"neq", "isnotoneof", "notcontains", "notempty"}
	}
	if slices.Contains(wide, c.Operator) {
		return perhapsMost
	}
	return minority
}

func (all segments) reachOf(s *selector) (reach, error) {
	if s == nil {
		return nobody, errors.New("one of its rules has no segment: give it one")
	}
	keys := s.Keys
	if len(keys) == 0 && s.Key != "" {
		keys = []text{s.Key}
	}
	var parts []reach
	for _, key := range keys {
		part, known := all[key]
		if !known {
			return nobody, fmt.Errorf("it uses segment %q, which its namespace lacks: add it, or export the whole namespace", key)
		}
		parts = append(parts, part)
	}
	return combine(parts, s.Operator == "AND_SEGMENT_OPERATOR"), nil
}

func combine(parts []reach, mustMatchAll bool) reach {
	if mustMatchAll {
		return slices.Min(append(parts, everybody))
	}
	return slices.Max(append(parts, nobody))
}

// exceptions are what the segments that match only some users get.
type exceptions struct {
	narrow, wide []exports.Outcome
}

func (e *exceptions) add(r reach, outcome exports.Outcome) {
	switch r {
	case minority:
		e.narrow = append(e.narrow, outcome)
	case perhapsMost:
		e.wide = append(e.wide, outcome)
	}
}

// to returns the flag's outcome, given that of the users who match none of them.
func (e *exceptions) to(rest exports.Outcome) exports.Outcome {
	for _, wide := range e.wide {
		if !sameMajority(wide, rest) {
			return exports.Unknown("one of its segments may match most users")
		}
	}
	return rest.Except(e.narrow...).Except(e.wide...)
}

// sameMajority is for outcomes whose values are comparable: booleans and indexes.
func sameMajority(a, b exports.Outcome) bool {
	return a.Value == b.Value && a.Unknown == b.Unknown
}
