package status

import "time"

// Flags is what the provider of flags.Module has served.
type Flags struct {
	// Answers counts evaluations by source. Every source is present, even at zero.
	Answers map[string]uint64 `json:"answers"`
	// Pins are sorted by key.
	Pins []Pin `json:"pins"`
	// Evaluated is sorted by key. Unlisted is set if it leaves flags out: there
	// are too many, or their keys may be made from users' input.
	Evaluated []Flag `json:"evaluated"`
	Unlisted  bool   `json:"unlisted"`
}

// Pin is one pinned flag. Its values are JSON, cut short if they are long.
type Pin struct {
	Key    string `json:"key"`
	Value  string `json:"pin"`
	Static bool   `json:"static"`
	Reason string `json:"reason,omitempty"`
	// Source is where the latest answer came from. It is empty before the first.
	Source string `json:"source,omitempty"`
	// Drifts is set if the pin differs from the latest live answer that was the
	// same for every user.
	Drifts bool `json:"drift"`
	// Live is that answer. It is left out for a string or an object.
	Live string `json:"live,omitempty"`
}

// Flag is a flag that the service has evaluated, as an evaluation would find it now.
type Flag struct {
	Key string `json:"key"`
	// Source is where the value comes from. It is a key of Flags.Answers.
	Source string `json:"source"`
	// Value is JSON. It is empty if Hidden says why.
	Value  string `json:"value,omitempty"`
	Hidden Hidden `json:"hidden,omitempty"`
	// Varies is set unless every user is known to get this value.
	Varies bool `json:"varies"`
	// Answered is when the flag service last gave the value, if it came from there.
	Answered  time.Time `json:"answered,omitzero"`
	Evaluated time.Time `json:"evaluated,omitzero"` // It is not kept for a static pin.
}

// Hidden is why the value of a flag is not shown.
type Hidden string

// These are the reasons to show no value.
const (
	MaybeSecret  Hidden = "secret"   // It is a string or an object, and not the pin.
	MaybePerUser Hidden = "per-user" // It is a number that may be one user's own.
	NotYetAsked  Hidden = "unknown"  // The flag service has not been asked since it came back.
)
