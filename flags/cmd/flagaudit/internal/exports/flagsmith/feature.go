package flagsmith

import (
	"cmp"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A state is a flag's setting for an environment, a segment or an identity.
type state struct {
	name    string
	Enabled *bool           `json:"enabled"`
	Value   flagvalue.Value `json:"feature_state_value"`
	Segment struct {
		Priority float64 `json:"priority"` // the lowest wins
	} `json:"feature_segment"`
	Multivariate []struct {
		Percentage float64 `json:"percentage_allocation"`
		Option     struct {
			Value flagvalue.Value `json:"value"`
		} `json:"multivariate_feature_option"`
	} `json:"multivariate_feature_state_values"`
}

type override struct {
	state
	reach reach
}

type feature struct {
	base      state
	overrides []override
}

// An answer is what one kind of call gets from a switch and a stored value. Nil is
// the caller's default.
type answer func(enabled bool, stored flagvalue.Value) flagvalue.Value

func whenEnabled(convert conversion) answer {
	return func(enabled bool, stored flagvalue.Value) flagvalue.Value {
		if !enabled {
			return nil
		}
		return convert(stored)
	}
}

func (f *feature) serve(booleanIsSwitch, hideDisabled bool) exports.Flag {
	slices.SortStableFunc(f.overrides, func(a, b override) int { return cmp.Compare(a.Segment.Priority, b.Segment.Priority) })
	stored, everEnabled := f.storedValues()
	// Flagsmith's console saves an empty value as null or as "".
	blank := func(v flagvalue.Value) bool { return v == nil || v == "" }
	untyped := !everEnabled && !slices.ContainsFunc(stored, func(v flagvalue.Value) bool { return !blank(v) })

	served := exports.Flag{Outcome: f.outcome(whenEnabled(asStored)), ByType: map[flagvalue.Type]exports.Outcome{}}
	for t, convert := range conversions {
		if untyped || slices.ContainsFunc(stored, func(v flagvalue.Value) bool { return convert(v) != nil }) {
			served.ByType[t] = f.outcome(whenEnabled(convert))
		}
	}
	onOrOff := f.outcome(func(enabled bool, _ flagvalue.Value) flagvalue.Value {
		if !enabled && hideDisabled {
			return nil
		}
		return enabled
	})
	value := f.outcome(func(enabled bool, stored flagvalue.Value) flagvalue.Value {
		if !enabled && hideDisabled {
			return nil
		}
		return stored
	})
	served.Switch, served.Stored = &onOrOff, &value
	served.BooleanRemedy = "if the provider has WithUsingBooleanConfigValue, pass --flagsmith-enabled; if not, store true or false as the flag's value"
	if booleanIsSwitch {
		served.ByType[flagvalue.Boolean] = onOrOff
		if !slices.ContainsFunc(stored, func(v flagvalue.Value) bool { return !blank(v) && asBoolean(v) == nil }) {
			served.Outcome = served.ByType[flagvalue.Boolean]
		}
	}
	return served
}

func (f *feature) storedValues() (values []flagvalue.Value, everEnabled bool) {
	for _, o := range append([]override{{state: f.base}}, f.overrides...) {
		everEnabled = everEnabled || *o.Enabled
		values = append(values, o.Value)
		for _, part := range o.Multivariate {
			values = append(values, part.Option.Value)
		}
	}
	return values, everEnabled
}

func (f *feature) outcome(get answer) exports.Outcome {
	var shares []exports.Share
	var targeted audience.Exceptions
	left := 1.0 // the part of all users that no override has taken
	for _, o := range f.overrides {
		own := exports.Split(o.shares(get, 1), exports.Caller())
		if left > 0 && o.reach.most > o.reach.least {
			targeted.Add(audience.Unknown(o.reach.why), own)
		} else if o.reach.anybody {
			targeted.Add(audience.Targeted(), own)
		}
		taken := left * (o.reach.least / 100)
		shares = append(shares, o.shares(get, taken)...)
		left -= taken
	}
	majority := exports.Split(append(shares, f.base.shares(get, left)...), exports.Caller())
	keyless := exports.One(get(*f.base.Enabled, f.base.Value))
	return targeted.To(majority).Except(keyless)
}

// shares splits a part of all users among the state's values.
func (s state) shares(get answer, part float64) []exports.Share {
	var shares []exports.Share
	left := 100.0
	for _, option := range s.Multivariate {
		taken := max(0, min(option.Percentage, left))
		left -= taken
		shares = append(shares, exports.Share{Outcome: exports.One(get(*s.Enabled, option.Option.Value)), Weight: part * taken})
	}
	return append(shares, exports.Share{Outcome: exports.One(get(*s.Enabled, s.Value)), Weight: part * left})
}
