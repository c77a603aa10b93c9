package flags

import (
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

// maxUnpinned bounds the last answers kept for keys without a pin, which a
// service may build from its input.
const maxUnpinned = 10_000

// A table holds what this process knows about each flag.
type table struct {
	log *slog.Logger
	// pinned holds the flags that have a pin. It never changes, so it needs no lock.
	pinned map[string]*flag

	mu       sync.RWMutex
	unpinned map[string]*flag
}

// A flag holds the pin of one key, if it has one, and its last answer for each type.
type flag struct {
	pin            pinfile.Pin
	last           [kindCount]atomic.Pointer[lastAnswer]
	shownPin       func() string
	source         atomic.Int32 // This is where the latest answer came from.
	driftLogged    atomic.Bool
	failureLogged  atomic.Bool
	mismatchLogged atomic.Bool
}

func (f *flag) hasPin() bool { return f.pin.Value != nil }

// A lastAnswer is a live answer that was the same for every user. It is immutable.
type lastAnswer struct {
	// value has the Go type of its slot in flag.last.
	value   any
	reason  openfeature.Reason
	variant string
	// callersDefault is set for a disabled flag that gives each caller its own default.
	callersDefault bool
	// drifts is set if the flag has a pin, and value differs from it.
	drifts bool
}

func valueOf[T any](last *lastAnswer) T {
	value, _ := last.value.(T) // The assertion fails for a nil object.
	return value
}

func newTable(pins pinfile.Pins, log *slog.Logger) *table {
	t := &table{log: log, pinned: make(map[string]*flag, len(pins)), unpinned: map[string]*flag{}}
	for key, pin := range pins {
		t.pinned[key] = &flag{pin: pin, shownPin: sync.OnceValue(func() string { return show(pin.Value) })}
	}
	return t
}

// firstLiveKey returns the first pinned key that the provider may be asked for.
func (t *table) firstLiveKey() (first string, ok bool) {
	for key, f := range t.pinned {
		if !f.pin.Static && (!ok || key < first) {
			first, ok = key, true
		}
	}
	return first, ok
}

// find returns nil for a key with no pin and nothing remembered.
func (t *table) find(key string) *flag {
	if f := t.pinned[key]; f != nil {
		return f
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.unpinned[key]
}

// add returns the entry of a key without a pin, and creates it if need be. If the
// table is full, it forgets an arbitrary key without a pin.
func (t *table) add(key string) *flag {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.unpinned[key]; f != nil {
		return f
	}
	if len(t.unpinned) >= maxUnpinned {
		for victim := range t.unpinned {
			delete(t.unpinned, victim)
			break
		}
	}
	f := &flag{}
	t.unpinned[strings.Clone(key)] = f
	return f
}

// remember keeps a live answer that is the same for every user as the last answer.
// Any other answer, unless it is CACHED, erases the last one. f is what find
// returned. An answer that repeats the last one allocates nothing.
func remember[T any](t *table, f *flag, q *request[T], answer *openfeature.GenericResolutionDetail[T]) {
	if answer.Reason != openfeature.StaticReason && answer.Reason != openfeature.DisabledReason {
		if f != nil && answer.Reason != openfeature.CachedReason && f.last[q.kind.flagType].Load() != nil {
			f.last[q.kind.flagType].Store(nil)
		}
		return
	}
	if f == nil {
		f = t.add(q.key)
	}
	slot := &f.last[q.kind.flagType]
	callersDefault := answer.Reason == openfeature.DisabledReason && q.kind.equal(answer.Value, q.defaultValue)
	last := slot.Load()
	if last == nil || last.reason != answer.Reason || last.variant != answer.Variant ||
		last.callersDefault != callersDefault || !q.kind.equal(valueOf[T](last), answer.Value) {
		last = &lastAnswer{
			value:          q.kind.clone(answer.Value),
			reason:         answer.Reason,
			variant:        answer.Variant,
			callersDefault: callersDefault,
			drifts:         f.hasPin() && !matchesPin(q.kind, f.pin, answer.Value),
		}
		slot.Store(last)
	}
	if last.drifts && !f.driftLogged.Load() && !f.driftLogged.Swap(true) {
		t.reportDrift(f, q.key, last)
	}
}

func matchesPin[T any](k *kind[T], pin pinfile.Pin, live T) bool {
	if k.flagType == openfeature.Object {
		return sameJSON(pin.Value, live)
	}
	value, ok := k.pinValue(pin)
	return ok && k.equal(value, live)
}

func (t *table) reportDrift(f *flag, key string, live *lastAnswer) {
	t.log.Warn("flag has drifted from its pin, so a start during an outage would change it: update the pin file",
		"flag", key, "live", loggable(live.value), "pin", loggable(f.pin.Value), "reason", string(live.reason))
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

// reportFailure logs the first time that the provider fails on a flag, which
// the status of the dependency does not show if other flags are healthy.
func (t *table) reportFailure(f *flag, key string, failed *failure) {
	if failed.blame != blameNobody && !f.failureLogged.Load() && !f.failureLogged.Swap(true) {
		t.log.Warn("flag evaluation failed and fell back; logged once for each flag", "flag", key, "cause", failed.Error())
	}
}

// reportTypeMismatch logs the first time that a call needs a pin of another type. The
// call gets an error too, but the SDK's usual methods drop it.
func (t *table) reportTypeMismatch(f *flag, key string, wanted openfeature.Type) {
	if !f.mismatchLogged.Load() && !f.mismatchLogged.Swap(true) {
		t.log.Warn("flag's pin is not of the call's type, so the call gets its default: correct the pin or the call",
			"flag", key, "call", wanted.String())
	}
}
