package flags

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

// maxUnpinned bounds the last answers kept for keys without a pin, which a
// service may build from its input.
const maxUnpinned = 10_000

// A table holds what this process knows about each flag.
type table struct {
	log    *slog.Logger
	domain string
	// pinned holds the flags that have a pin, and live those of them that are not
	// static, sorted. They never change, so they need no lock.
	pinned map[string]*flag
	live   []*flag
	// questions counts those that have been put to a provider.
	questions atomic.Uint64
	contexts  contextLog
	// witness is a flag that has been served since others last failed, or nil.
	witness atomic.Pointer[flag]

	// unpinned holds a *flag for each key. It is changed under mu.
	unpinned     sync.Map
	mu           sync.Mutex
	unpinnedKeys int

	unknown unknownKeys
	clock   clock // It stamps each flag's usage.
}

// A flag holds the pin of one key, if it has one, and its answers for each type.
type flag struct {
	key       string
	pin       pinfile.Pin
	histories [kindCount]atomic.Pointer[history]
	drift     [kindCount]atomic.Pointer[drift]
	// servedAs is one more than the type that the flag was last served as, or zero.
	servedAs atomic.Int64
	// lacking is set while a service that has other flags has not this one.
	lacking        atomic.Bool
	shownPin       func() string
	usage          usage
	driftLogged    atomic.Bool
	failureLogged  atomic.Bool
	mismatchLogged atomic.Bool
}

func (f *flag) hasPin() bool { return f.pin.Value != nil }

// historyOf returns nil if the flag has no answers of that type, or is nil itself.
func (f *flag) historyOf(flagType openfeature.Type) *history {
	if f == nil {
		return nil
	}
	return f.histories[flagType].Load()
}

func (f *flag) noteVerdict(flagType openfeature.Type, v verdict) {
	if lacking := v == missing; f.lacking.Load() != lacking {
		f.lacking.Store(lacking)
	}
	if v == served && f.servedAs.Load() != int64(flagType)+1 {
		f.servedAs.Store(int64(flagType) + 1)
	}
}

// flagType returns the type that the flag was last served as, or else its pin's.
func (f *flag) flagType() openfeature.Type {
	if as := f.servedAs.Load(); as > 0 {
		return openfeature.Type(as - 1)
	}
	switch {
	case booleans.fits(f.pin):
		return openfeature.Boolean
	case texts.fits(f.pin):
		return openfeature.String
	case integers.fits(f.pin):
		return openfeature.Int
	case floats.fits(f.pin):
		return openfeature.Float
	}
	return openfeature.Object
}

func newTable(pins pinfile.Pins, domain string, log *slog.Logger) *table {
	t := &table{log: log, domain: domain, clock: clock{epoch: time.Now()}, pinned: make(map[string]*flag, len(pins))}
	for _, key := range slices.Sorted(maps.Keys(pins)) {
		pin := pins[key]
		t.pinned[key] = &flag{key: key, pin: pin, shownPin: sync.OnceValue(func() string { return show(pin.Value) })}
		if !pin.Static {
			t.live = append(t.live, t.pinned[key])
		}
	}
	return t
}

// history is historyOf, but creates one if need be.
func (t *table) history(f *flag, flagType openfeature.Type) *history {
	if f.historyOf(flagType) == nil {
		f.histories[flagType].CompareAndSwap(nil, newHistory(&t.contexts))
	}
	return f.historyOf(flagType)
}

func (t *table) lacking() []*flag {
	return slices.DeleteFunc(slices.Clone(t.live), func(f *flag) bool { return !f.lacking.Load() })
}

// pinsAGateOpen reports whether a service that has its flags is expected to say true of one.
func (t *table) pinsAGateOpen() bool {
	return slices.ContainsFunc(t.live, func(f *flag) bool { open, _ := f.pin.Bool(); return open })
}

// likelyServed returns up to most flags other than except: first the witness and those
// that have been served, and then the other pinned ones, from a random start so that each
// gets its turn.
func (t *table) likelyServed(except *flag, most int) (flags []*flag) {
	offer := func(f *flag, wantServed bool) (more bool) {
		if wasServed := f.servedAs.Load() > 0 && !f.lacking.Load(); f != except && wasServed == wantServed && len(flags) < most && !slices.Contains(flags, f) {
			flags = append(flags, f)
		}
		return len(flags) < most
	}
	if witness := t.witness.Load(); witness != nil {
		offer(witness, true)
	}
	start := rand.IntN(len(t.live) + 1)
	pinned := slices.Concat(t.live[start:], t.live[:start])
	for _, f := range pinned {
		offer(f, true)
	}
	t.unpinned.Range(func(_, f any) bool { return offer(f.(*flag), true) })
	for _, f := range pinned {
		offer(f, false)
	}
	return flags
}

// find returns nil for a key with no pin and nothing remembered.
func (t *table) find(key string) *flag {
	if f := t.pinned[key]; f != nil {
		return f
	}
	if f, ok := t.unpinned.Load(key); ok {
		return f.(*flag)
	}
	return nil
}

// add returns the entry of a key without a pin, and creates it if need be. If the
// table is full, it forgets an arbitrary key without a pin.
func (t *table) add(key string) *flag {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.find(key); f != nil {
		return f
	}
	if t.unpinnedKeys < maxUnpinned {
		t.unpinnedKeys++
	} else {
		t.unpinned.Range(func(victim, _ any) bool { t.unpinned.Delete(victim); return false })
	}
	f := &flag{key: strings.Clone(key)}
	t.unpinned.Store(f.key, f)
	return f
}

// reportFailure logs the first time that the provider fails on a flag, which
// the status of the dependency does not show if other flags are healthy.
func (t *table) reportFailure(f *flag, failed *failure) {
	if failed.blame != blameNobody && !f.failureLogged.Load() && !f.failureLogged.Swap(true) {
		t.log.Warn("flag evaluation failed and fell back; logged once for each flag", "flag", f.key, "cause", failed.Error())
	}
}

// reportTypeMismatch logs the first time that a call needs a pin of another type. The
// call gets an error too, but the SDK's usual methods drop it.
func (t *table) reportTypeMismatch(f *flag, wanted openfeature.Type) {
	if !f.mismatchLogged.Load() && !f.mismatchLogged.Swap(true) {
		t.log.Warn("flag's pin is not of the call's type, so the call gets its default: correct the pin or the call",
			"flag", f.key, "call", wanted.String())
	}
}
