package admin

import (
	"cmp"
	"slices"

	"github.com/readyfx/readyfx/internal/status"
)

// flagService is the dependency that flags.Module declares.
const flagService = "flags"

// flagRow is a flag that has been evaluated, is pinned, or both.
type flagRow struct {
	status.Flag
	clock
	Pin *status.Pin
	// FellBack is set if its value is a fallback although a flag service is in use.
	FellBack bool
}

// flagRowsOf puts first the flags that need attention, and last those that are not in use.
func flagRowsOf(s status.Snapshot) []flagRow {
	if s.Flags == nil {
		return nil
	}
	pinsOnly := slices.ContainsFunc(s.Dependencies, func(d status.Dependency) bool { return d.Name == flagService && d.State == "off" })
	pins := map[string]*status.Pin{}
	for _, pin := range s.Flags.Pins {
		pins[pin.Key] = &pin
	}
	var rows []flagRow
	for _, f := range s.Flags.Evaluated {
		rows = append(rows, flagRow{f, clock{s.Taken}, pins[f.Key], !pinsOnly && f.Source != "provider" && f.Source != "static"})
		delete(pins, f.Key)
	}
	for _, pin := range s.Flags.Pins {
		if pins[pin.Key] != nil {
			rows = append(rows, flagRow{Flag: status.Flag{Key: pin.Key}, Pin: &pin})
		}
	}
	return moveToFront(rows, func(f flagRow) bool { return f.FellBack || f.Pin != nil && f.Pin.Drifts })
}

// From names the source in plain words.
func (f flagRow) From() string {
	return cmp.Or(map[string]string{
		"static": "static pin", "provider": "flag service", "last": "last answer", "pin": "pin", "default": "default in the code",
	}[f.Source], f.Source)
}

// NoValue says why the row has none.
func (f flagRow) NoValue() string {
	switch f.Hidden {
	case status.MaybeSecret:
		return "hidden: it may hold a secret"
	case status.MaybePerUser:
		return "hidden: it may be one user's own"
	case status.NotYetAsked:
		return "unknown until it is evaluated again"
	}
	if f.Pin != nil && f.Pin.Source != "" {
		return "not listed"
	}
	return "not evaluated yet"
}
