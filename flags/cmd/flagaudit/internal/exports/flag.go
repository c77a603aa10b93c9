package exports

import "github.com/readyfx/readyfx/flags/internal/flagvalue"

// Flags holds a service's flags by key.
type Flags map[string]Flag

// A Flag is what production serves for one key.
type Flag struct {
	// Outcome is what an evaluation of the flag's own type gets.
	Outcome
	// Variants are values that the flag can serve. They show its type where
	// Outcome has no value.
	Variants []flagvalue.Value
	// ByType is set for services whose providers derive the answer from the
	// evaluation's type. A type that it lacks cannot be served.
	ByType map[flagvalue.Type]Outcome
	// BooleanRemedy is the service's own advice for a boolean call that the flag does not fit.
	BooleanRemedy string
	// Switch and Stored are set for a service whose own SDK reads whether a flag is
	// enabled apart from its value. Stored is that value, also of a disabled flag.
	Switch, Stored *Outcome
	// Invalid says what is wrong with the flag's definition, and what the service
	// does about it. Outcome already takes that into account.
	Invalid string
}

// For returns what an evaluation of type t gets, and false if the flag is not of
// that type. Such an evaluation gets the call site's default.
func (f Flag) For(t flagvalue.Type) (outcome Outcome, fits bool) {
	switch {
	case f.ByType != nil:
		outcome, fits = f.ByType[t]
	case f.Value != nil:
		outcome, fits = f.Outcome, flagvalue.Fits(f.Value, t)
	default:
		outcome, fits = f.Outcome, len(f.Variants) == 0
		for _, variant := range f.Variants {
			fits = fits || flagvalue.Fits(variant, t)
		}
	}
	if !fits {
		return Caller(), false
	}
	return outcome, true
}
