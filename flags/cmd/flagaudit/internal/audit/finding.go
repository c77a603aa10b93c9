package audit

import (
	"strconv"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/internal/terminal"
)

// A Level says whether a finding fails the audit.
type Level string

// The levels, named as in SARIF.
const (
	Error   Level = "error"
	Warning Level = "warning"
)

// A Rule is a kind of finding. Its ID is in users' scripts, and never changes.
type Rule struct {
	ID      string
	Level   Level // without --strict
	Summary string
}

// The rules.
var (
	FallbackDiffers = Rule{"fallback-differs", Error, "With the flag service unreachable, the call gets another value than production serves."}
	FlagType        = Rule{"flag-type", Error, "The call's type differs from the flag's."}
	PinType         = Rule{"pin-type", Error, "The call's type differs from the pin's."}
	MissingKey      = Rule{"missing-key", Warning, "Production has no flag with this key."}
	MixedDefaults   = Rule{"mixed-defaults", Warning, "The calls of an unpinned key have different defaults."}
	Unresolved      = Rule{"unresolved", Warning, "The call cannot be judged, because its key, type or default is not known."}
	UnknownMajority = Rule{"unknown-majority", Warning, "What most users get from production cannot be told."}
	StaticDiffers   = Rule{"static-differs", Warning, "A static pin differs from production."}
	StalePin        = Rule{"stale-pin", Warning, "A pin that an unresolved call may use differs from production."}
	UnservedPins    = Rule{"unserved-pins", Error, "The pin file is served to no call."}
	PinsNotEmbedded = Rule{"pins-not-embedded", Warning, "The pin file differs from the one that the program embeds."}
	UnusedPin       = Rule{"unused-pin", Warning, "No call is known to use this pin."}
	InvalidFlag     = Rule{"invalid-flag", Warning, "The flag service drops the flag, or cannot evaluate all of it."}
)

// Rules lists every rule. SARIF refers to one by its place, so a new one goes last.
func Rules() []Rule {
	return []Rule{
		FallbackDiffers, FlagType, PinType, MissingKey, MixedDefaults, Unresolved, UnknownMajority, StaticDiffers, StalePin, UnusedPin,
		InvalidFlag, UnservedPins, PinsNotEmbedded,
	}
}

// A Location is a place in a Go file or in the pin file. Column is 0 in the latter.
type Location struct {
	File         string
	Line, Column int
}

// String returns file:line.
func (l Location) String() string { return terminal.Line(l.File) + ":" + strconv.Itoa(l.Line) }

func locate(site *callsites.Site) Location { return Location{site.File, site.Line, site.Column} }

// An Origin says where a fallback comes from.
type Origin string

// The origins.
const (
	FromDefault Origin = "default"
	FromPin     Origin = "pin"
	FromStatic  Origin = "static"
	FromHandler Origin = "on-error" // the code that handles the evaluation's error
)

// A Fallback is what a call gets with the flag service unreachable.
type Fallback struct {
	Origin Origin
	Value  flagvalue.Value
}

// A Finding is one thing to fix. Its pointers are nil for what is not known or
// does not apply.
type Finding struct {
	Rule  Rule
	Level Level
	Location
	Related []Location // the other places that Message names
	Sources []string   // the productions that give it

	Key        *string
	Type       flagvalue.Type
	Fallback   *Fallback
	Production *exports.Outcome

	Message, Remedy string // each is one line that is safe to print

	// Literal is a default that may be rewritten to Production's value.
	Literal *callsites.Literal

	// StandsForOthers marks one that says what was not judged, which no baseline may accept.
	StandsForOthers bool

	reads callsites.Reading // what its call reads of the flag
}

// An Effect is what an outage does to a flag. A greater one hides a lesser.
type Effect int

// The effects.
const (
	Unchanged Effect = iota
	ChangesForTargeted
	EffectUnknown
	Changes
)

// A Result is the outcome of [Check].
type Result struct {
	Findings   []Finding // by file and line
	Flags      int       // keys that the audited sites use, and those of pins that are in doubt
	Changing   int       // those of them that change behaviour in an outage
	Targeted   int       // the others that change for targeted users alone
	Unknown    int       // the others of which that cannot be told
	Unresolved int       // calls that could not be judged
	// Effects holds what an outage does to each key. The counts of keys are of it.
	Effects map[string]Effect
	// Unseen has, for each pin that only code outside the audit may use, a place in that code.
	Unseen []Location

	Baseline *BaselineCounts // nil without a baseline
}

// BaselineCounts say what became of the findings that a baseline records.
type BaselineCounts struct {
	Accepted int `json:"accepted"` // found again, and left out of the result
	Gone     int `json:"gone"`     // no longer found
}

// sumUp sets the counts from the effects and the findings.
func (r *Result) sumUp() {
	unresolved := map[Location]bool{}
	for i := range r.Findings {
		if r.Findings[i].Rule == Unresolved {
			unresolved[r.Findings[i].Location] = true
		}
	}
	r.Unresolved = len(unresolved)
	var counts [Changes + 1]int
	for _, effect := range r.Effects {
		counts[effect]++
	}
	r.Flags, r.Changing, r.Targeted, r.Unknown = len(r.Effects), counts[Changes], counts[ChangesForTargeted], counts[EffectUnknown]
}

// Count returns the number of findings at a level.
func (r Result) Count(level Level) int {
	n := 0
	for i := range r.Findings {
		if r.Findings[i].Level == level {
			n++
		}
	}
	return n
}
