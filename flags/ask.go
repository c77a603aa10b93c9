package flags

import (
	"context"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

// A verdict is what a provider that answers says of a flag.
type verdict int

const (
	// served means that it has the flag, and has given a value.
	served verdict = iota
	// missing means that it has no such flag, which is how some report a disabled one.
	missing
	// rejected means that it has refused the type or the context of the question.
	rejected
)

// witnessesOfACall bounds the other flags that one evaluation asks a slow provider for.
const witnessesOfACall = 4

var errNoFlags = generalFailure(blameNobody, "the flag service knows none of the pinned flags, nor any that it has served: if it is not still loading them, check its address, key and environment")

// An asker puts questions to one instance.
type asker struct {
	table *table
	inst  *instance
	// timeout bounds each question if it is positive. It outlasts the caller's wait, since
	// a service that is slower than that would otherwise never be heard.
	timeout time.Duration
	// renew, if timeout is positive and it is set, is called before each question.
	renew func()
}

// put sets answer to the provider's. An answer is large, and returning it through each
// layer would cost more than the rest.
func put[T any](ctx context.Context, a asker, q *request[T], answer *openfeature.GenericResolutionDetail[T]) *failure {
	if a.timeout <= 0 {
		return evaluate(ctx, a.inst, q, answer)
	}
	if a.renew != nil {
		a.renew()
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	defer context.AfterFunc(a.inst.ctx, cancel)()
	failed := evaluate(ctx, a.inst, q, answer)
	if failed != nil && ctx.Err() != nil { // A provider that honours its context words the timeout itself.
		return timedOut(a.timeout)
	}
	return failed
}

func givesNoReason(detail *openfeature.ProviderResolutionDetail) bool {
	return detail.Reason == "" || detail.Reason == openfeature.UnknownReason
}

// examine asks for a flag and reads the answer. Some providers hide that they have no
// flag by handing the default back, so a default without a reason is asked for again
// with another. That is left out if it only repeats the context's last answer in h,
// which may be nil. The result is then not certain, and neither is a missing flag.
func examine[T any](ctx context.Context, a asker, h *history, q *request[T], answer *openfeature.GenericResolutionDetail[T]) (_ verdict, certain bool, _ *failure) {
	switch failed := put(ctx, a, q, answer); {
	case failed != nil && failed.blame != blameFlag:
		return 0, false, failed
	case failed != nil && failed.code == openfeature.FlagNotFoundCode:
		return missing, false, nil
	case failed != nil:
		return rejected, true, nil
	case !givesNoReason(&answer.ProviderResolutionDetail):
		return served, true, nil
	case a.inst.mayHaveNoGates.Load() && q.kind.equal(answer.Value, *new(T)):
		return missing, false, nil
	case !q.kind.equal(answer.Value, q.defaultValue):
		return served, true, nil
	}
	if last := h.recall(q.context); last != nil && (last.verdict == missing || last.reason == answer.Reason) &&
		q.kind.equal(valueOf[T](last), answer.Value) && !a.inst.hasNoFlags.Load() {
		return last.verdict, false, nil
	}
	again := *q
	again.defaultValue = q.kind.other(q.defaultValue)
	var second openfeature.GenericResolutionDetail[T]
	if failed := put(ctx, a, &again, &second); failed != nil {
		return 0, false, failed
	}
	if q.kind.equal(second.Value, again.defaultValue) {
		return missing, false, nil
	}
	*answer = second
	return served, true, nil
}

// consult is examine for a caller. It takes a missing flag for an answer only from a
// service that serves others: one that has lost its flags says the same of each.
// The result is certain if it shows that the service works. f may be nil.
func consult[T any](ctx context.Context, a asker, f *flag, q *request[T], answer *openfeature.GenericResolutionDetail[T]) (v verdict, certain bool, failed *failure) {
	h := f.historyOf(q.kind.flagType)
	if v, certain, failed = examine(ctx, a, h, q, answer); failed != nil || v != missing {
		if failed == nil && v == served && certain && answer.Reason != openfeature.CachedReason {
			a.inst.noteServed()
		}
		return v, certain, failed
	}
	if a.inst.hasNoFlags.Load() {
		return 0, false, errNoFlags
	}
	// The caller gets its default in any case if that is what it would fall back on.
	if last := h.recall(q.context); f == nil || last != nil && last.verdict == missing {
		return missing, false, nil
	}
	if _, failed := a.findWitness(ctx, f, witnessesOfACall); failed != nil {
		if failed == errNoFlags {
			a.inst.hasNoFlags.Store(true)
			a.inst.probeWanted.Store(true)
		}
		return 0, false, failed
	}
	// The service may have loaded its flags in the meantime.
	v, _, failed = examine(ctx, a, nil, q, answer)
	return v, true, failed
}

// remember keeps a caller's answer. f is nil for a key that the table lacked.
func remember[T any](ctx context.Context, a asker, f *flag, q *request[T], answer *openfeature.GenericResolutionDetail[T], v verdict, certain bool) {
	if f == nil {
		if v == missing { // Such keys may be made from input, and would push the real ones out.
			return
		}
		f = a.table.add(q.key)
	}
	h := a.table.history(f, q.kind.flagType)
	h.mu.Lock()
	got := intern(h, q, answer, v)
	confirm, general := h.note(got, q.question, certain), h.general()
	h.mu.Unlock()
	if v == served {
		f.noteVerdict(q.kind.flagType, v)
		if a.inst.probeWanted.Load() && got.reason != openfeature.CachedReason {
			a.table.witness.Store(f)
		}
	}
	if confirm {
		anonymous, _ := askAnonymously(ctx, a, f, q.kind, q.defaultValue, q.asked)
		h.settleClaim(got, anonymous, q.asked)
		h.mu.Lock()
		general = h.general()
		h.mu.Unlock()
	}
	if general != nil && general.verdict == missing && v == missing {
		f.noteVerdict(q.kind.flagType, v)
	}
	noteDrift(a.table, f, q.kind, general)
}
