package baseline

import (
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// entryOf leaves out whatever changes while the fault stays the same: the line,
// the wording, the level, the source's name, and values that the rule is not about.
func entryOf(f *audit.Finding) entry {
	e := entry{Rule: f.Rule.ID, Key: f.Key, Type: f.Type}
	switch f.Rule {
	case audit.MixedDefaults:
		e.Type = "" // Which of the calls is reported depends on their order.
	case audit.UnusedPin:
	case audit.FallbackDiffers, audit.StaticDiffers, audit.StalePin:
		if f.Production != nil {
			e.Production.Value = f.Production.Value
		}
		fallthrough
	default:
		if f.Fallback != nil {
			e.Fallback.Value = f.Fallback.Value
		}
	}
	return e
}

// An identity is what the findings of one entry share.
type identity struct {
	rule, key            string
	keyKnown             bool
	typ                  flagvalue.Type
	fallback, production string
}

func (e entry) identity() identity {
	id := identity{rule: e.Rule, typ: e.Type, fallback: flagvalue.Key(e.Fallback.Value), production: flagvalue.Key(e.Production.Value)}
	if e.Key != nil {
		id.key, id.keyKnown = *e.Key, true
	}
	return id
}

// Of returns the baseline that accepts findings.
func Of(findings []audit.Finding) Baseline {
	var b Baseline
	index := map[identity]int{}
	for i := range findings {
		if findings[i].StandsForOthers {
			continue
		}
		e := entryOf(&findings[i])
		id := e.identity()
		at, seen := index[id]
		if !seen {
			at, index[id] = len(b.entries), len(b.entries)
			b.entries = append(b.entries, e)
		}
		b.entries[at].Files = append(b.entries[at].Files, findings[i].File)
	}
	return b
}

// Apply returns result with its new findings alone. The counts of flags stay,
// since an accepted finding changes behaviour in an outage all the same.
func (b Baseline) Apply(result audit.Result) audit.Result {
	type place struct {
		identity
		file string
	}
	anywhere, inFile, recorded := map[identity]int{}, map[place]int{}, 0
	for _, e := range b.entries {
		id := e.identity()
		anywhere[id] += len(e.Files)
		recorded += len(e.Files)
		for _, file := range e.Files {
			inFile[place{id, file}]++
		}
	}
	// Findings that have stayed in their files go first, so that the one left over is the new one.
	var elsewhere, fresh []audit.Finding
	for _, f := range result.Findings {
		if at := (place{entryOf(&f).identity(), f.File}); inFile[at] > 0 {
			inFile[at]--
			anywhere[at.identity]--
		} else {
			elsewhere = append(elsewhere, f)
		}
	}
	for _, f := range elsewhere {
		if id := entryOf(&f).identity(); anywhere[id] > 0 {
			anywhere[id]--
		} else {
			fresh = append(fresh, f)
		}
	}
	accepted := len(result.Findings) - len(fresh)
	result.Findings, result.Baseline = fresh, &audit.BaselineCounts{Accepted: accepted, Gone: recorded - accepted}
	return result
}
