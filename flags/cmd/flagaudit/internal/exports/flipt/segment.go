package flipt

import (
	"errors"
	"fmt"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
)

// segments holds the users in each segment.
type segments map[text]audience.Share

type segment struct {
	MatchType   string       `json:"match_type"`
	Constraints []constraint `json:"constraints"`
}

func readSegments(files []*file, opts exports.Options) (segments, error) {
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
			if opts.YAML {
				var mistake string
				if entry, mistake = yamlFields.Exact(entry); mistake != "" {
					opts.Warnf("segment %.200q: %s", key, mistake)
				}
			}
			var s segment
			if err := document.Into(document.Document(entry), &s); err != nil {
				return nil, fmt.Errorf("segment %q: %w", key, err)
			}
			all[key] = s.reach(opts)
		}
	}
	return all, nil
}

func (s segment) reach(opts exports.Options) audience.Share {
	if len(s.Constraints) == 0 {
		return audience.Everybody()
	}
	var parts []audience.Share
	for _, c := range s.Constraints {
		parts = append(parts, c.meeting(opts))
	}
	return combine(parts, s.MatchType != "ANY_MATCH_TYPE")
}

func (all segments) reachOf(s *selector) (audience.Share, error) {
	if s == nil {
		return audience.Share{}, errors.New("one of its rules has no segment: give it one")
	}
	keys := s.Keys
	if len(keys) == 0 && s.Key != "" {
		keys = []text{s.Key}
	}
	var parts []audience.Share
	for _, key := range keys {
		part, known := all[key]
		if !known {
			return audience.Share{}, fmt.Errorf("it uses segment %q, which its namespace lacks: add it, or export the whole namespace", key)
		}
		parts = append(parts, part)
	}
	return combine(parts, s.Operator == "AND_SEGMENT_OPERATOR"), nil
}

func combine(parts []audience.Share, mustMatchAll bool) audience.Share {
	users := audience.If(mustMatchAll)
	for _, part := range parts {
		if mustMatchAll {
			users = users.And(part)
		} else {
			users = users.Or(part)
		}
	}
	return users
}
