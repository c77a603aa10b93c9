package flags

import (
	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

// A drift compares a pin with the answer that everybody gets, or has lately got.
type drift struct {
	live    *lastAnswer
	differs bool
}

// noteDrift takes a history's general answer, which may be nil.
func noteDrift[T any](t *table, f *flag, k *kind[T], live *lastAnswer) {
	slot := &f.drift[k.flagType]
	switch known := slot.Load(); {
	case !f.hasPin(), known == nil && live == nil, known != nil && known.live == live:
	case live == nil:
		slot.Store(nil)
	default:
		differs := !matchesPin(k, f.pin, valueOf[T](live))
		if slot.Store(&drift{live, differs}); differs && !f.driftLogged.Swap(true) {
			t.log.Warn("flag has drifted from its pin, so a start during an outage would change it: update the pin file",
				"flag", f.key, "live", loggable(live.value), "pin", loggable(f.pin.Value), "reason", string(live.reason))
		}
	}
}

func matchesPin[T any](k *kind[T], pin pinfile.Pin, live T) bool {
	if k.flagType == openfeature.Object {
		return sameJSON(pin.Value, live)
	}
	value, ok := k.pinValue(pin)
	return ok && k.equal(value, live)
}

const notShown = "(not shown)"

// loggable leaves out strings and objects, which may hold secrets.
func loggable(value any) any {
	if number, ok := (pinfile.Pin{Value: value}).Float(); ok {
		return number
	}
	switch value.(type) {
	case bool, int64, float64:
		return value
	}
	return notShown
}
