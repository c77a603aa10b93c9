package flags

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/deps"
)

const (
	// A check asks for up to flagsOfACheck pinned flags, and begins none after surveyTime.
	flagsOfACheck = 16
	surveyTime    = 100 * time.Millisecond
	// failuresOfASearch is how many errors show that asking for further flags is in vain.
	failuresOfASearch = 3
)

// examineAnonymously asks with an empty context, for which no vendor stores or bills an
// identity. If the provider or its hook will not have that, it uses the probe's targeting key.
func examineAnonymously[T any](ctx context.Context, a asker, q *request[T], answer *openfeature.GenericResolutionDetail[T]) (v verdict, failed *failure) {
	for _, withKey := range []bool{a.inst.needsTargetingKey.Load(), true} {
		q.attributes = openfeature.FlattenedContext{}
		if withKey {
			q.attributes[openfeature.TargetingKey] = probeKey
		}
		v, _, failed = examine(ctx, a, nil, q, answer)
		refused := failed != nil && failed.blame != blameProvider ||
			failed == nil && v == rejected && answer.ResolutionDetail().ErrorCode != openfeature.TypeMismatchCode
		if !refused && failed == nil && withKey {
			a.inst.needsTargetingKey.Store(true)
		}
		if !refused || withKey || ctx.Err() != nil {
			break
		}
	}
	return v, failed
}

// askAnonymously returns what a flag is for nobody in particular.
func askAnonymously[T any](ctx context.Context, a asker, f *flag, k *kind[T], defaultValue T, asked uint64) (*lastAnswer, *failure) {
	q := &request[T]{kind: k, key: f.key, defaultValue: defaultValue, domain: a.table.domain}
	var answer openfeature.GenericResolutionDetail[T]
	v, failed := examineAnonymously(ctx, a, q, &answer)
	if failed != nil {
		return nil, failed
	}
	h := a.table.history(f, k.flagType)
	h.mu.Lock()
	defer h.mu.Unlock()
	got := intern(h, q, &answer, v)
	// A provider that caches this answer gives callers no other reason than that. A missing
	// flag is left to the callers, who find out whether it is the service that is empty.
	if v == served {
		h.noteAnonymous(got, asked)
		f.noteVerdict(k.flagType, v)
	}
	return got, nil
}

// look asks for a flag by the type that it was last served as, or else by its pin's.
// Some providers give the same error for another type as in an outage.
func (a asker) look(ctx context.Context, f *flag) (*lastAnswer, *failure) {
	asked := a.table.questions.Add(1)
	switch f.flagType() {
	case openfeature.Boolean:
		return askAnonymously(ctx, a, f, booleans, false, asked)
	case openfeature.String:
		return askAnonymously(ctx, a, f, texts, "", asked)
	case openfeature.Int:
		if got, failed := askAnonymously(ctx, a, f, integers, 0, asked); failed == nil && got.verdict != rejected || ctx.Err() != nil {
			return got, failed
		}
		fallthrough // A whole number may be a float's value.
	case openfeature.Float:
		return askAnonymously(ctx, a, f, floats, 0, asked)
	default:
		return askAnonymously(ctx, a, f, objects, nil, asked)
	}
}

// findWitness returns the answer for some flag, other than except, that the service has.
// It asks for up to flagsOfACheck, but after surveyTime for no more than enough. The
// failure is errNoFlags if they are all missing.
func (a asker) findWitness(ctx context.Context, except *flag, enough int) (*lastAnswer, *failure) {
	var lastFailure *failure
	failures, began := 0, time.Now()
	for i, f := range a.table.likelyServed(except, flagsOfACheck) {
		if i >= enough && time.Since(began) >= surveyTime {
			break
		}
		got, failed := a.look(ctx, f)
		switch {
		case failed != nil:
			if lastFailure, failures = failed, failures+1; failed.blame != blameUnclear || failures == failuresOfASearch || ctx.Err() != nil {
				return nil, failed
			}
		case got.verdict != missing:
			a.inst.noteServed()
			a.table.witness.Store(f)
			return got, nil
		}
	}
	return nil, cmp.Or(lastFailure, errNoFlags)
}

// survey finds out which pinned flags the service lacks. It goes through them all once
// for each instance, over several checks, and after that through those that are lacking.
func (a asker) survey(ctx context.Context) {
	due := a.table.live[min(int(a.inst.surveyed.Load()), len(a.table.live)):]
	if len(due) == 0 {
		due = a.table.lacking()
		rand.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	}
	began := time.Now()
	for _, f := range due[:min(len(due), flagsOfACheck)] {
		if time.Since(began) >= surveyTime || ctx.Err() != nil {
			return
		}
		a.inst.surveyed.Add(1)
		if got, failed := a.look(ctx, f); failed == nil {
			f.lacking.Store(got.verdict == missing)
		}
	}
}

// warnOfLacking returns the Warning for the pinned flags that the service lacks, or nil.
func (t *table) warnOfLacking() error {
	const mostNamed = 10
	lacking := t.lacking()
	if len(lacking) == 0 {
		return nil
	}
	var names []string
	for _, f := range lacking[:min(len(lacking), mostNamed)] {
		names = append(names, strconv.Quote(f.key))
	}
	if len(lacking) > mostNamed {
		names = append(names, fmt.Sprintf("and %d more", len(lacking)-mostNamed))
	}
	return deps.Warn(fmt.Errorf("the flag service lacks the pinned %s, so call sites get their defaults, but a start in an outage would get the pin: restore the flag, or remove its pin",
		strings.Join(names, ", ")))
}
