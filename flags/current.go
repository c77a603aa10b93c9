package flags

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/internal/watch"
)

// maxListed bounds the evaluated flags in the status.
const maxListed = 200

// evaluated describes the flags that the service has evaluated, and reports whether it leaves any out.
func (p *Provider) evaluated() (_ []status.Flag, unlisted bool) {
	t := p.table
	var pinned, others []*flag
	for _, f := range t.pinned {
		pinned = append(pinned, f)
	}
	t.unpinned.Range(func(_, entry any) bool {
		if f := entry.(*flag); looksSpelledOut(f.key) || f.hasOwnValue() {
			others = append(others, f)
		} else {
			unlisted = true
		}
		return true
	})
	if !t.unknown.tooMany() {
		t.unknown.flags.Range(func(key, f any) bool {
			if t.find(key.(string)) == nil {
				others = append(others, f.(*flag))
			}
			return true
		})
	}
	byKey := func(a, b *flag) int { return cmp.Compare(a.key, b.key) }
	slices.SortFunc(pinned, byKey)
	slices.SortFunc(others, byKey)
	used := slices.DeleteFunc(append(pinned, others...), func(f *flag) bool { return source(f.usage.source.Load()) == fromNowhere })

	listed := used[:min(len(used), maxListed)]
	slices.SortFunc(listed, byKey)
	flags := make([]status.Flag, len(listed))
	for i, f := range listed {
		flags[i] = t.describe(f, p.guard.dep)
	}
	return flags, unlisted || len(listed) < len(used) || t.unknown.leftOut.Load() || t.unknown.tooMany()
}

// hasOwnValue reports whether the flag service has shown that it has the key. Some hand
// back the default, or reject the context, for any key, also one made from a user's input.
func (f *flag) hasOwnValue() bool {
	last, _ := f.historyOf(openfeature.Type(f.usage.flagType.Load())).newest()
	return last != nil && !last.callersDefault
}

// describe says what an evaluation of f would get now, without making one.
func (t *table) describe(f *flag, dep *watch.Dependency) status.Flag {
	u := &f.usage
	out := status.Flag{Key: f.key, Evaluated: t.clock.timeOf(u.evaluated.Load())}
	flagType := openfeature.Type(u.flagType.Load())
	last, forEverybody := f.historyOf(flagType).newest()

	from := source(u.source.Load())
	switch {
	case from == fromStatic, f.pin.Static:
	case isLive(u, out.Evaluated, dep):
		from = fromProvider
	case from != fromProvider: // It has fallen back already.
	case f.historyOf(flagType) != nil:
		from = fromLast
	case f.hasPin():
		from = fromPin
	default:
		from = fromDefault
	}
	out.Source = sourceNames[from]

	switch {
	case from == fromStatic, from == fromPin:
		out.Value, out.Varies = f.shownPin(), from == fromPin && last != nil // Those seen before get their own.
	case from == fromDefault, last == nil && u.answered.Load() != 0, last != nil && last.callersDefault:
		// The flag service leaves a flag that it lacks, has disabled or has of another type to the call's default.
		out.Varies = u.defaultsDiffer.Load() || last != nil && !forEverybody
		out.Value, out.Hidden = f.reveal(u.callersDefault(), u.defaultsDiffer.Load())
	case last == nil:
		out.Hidden = status.NotYetAsked
	default:
		out.Varies = !forEverybody
		out.Value, out.Hidden = f.reveal(last.value, out.Varies)
	}
	if from == fromProvider || from == fromLast {
		out.Answered = t.clock.timeOf(u.answered.Load())
	}
	return out
}

// isLive reports whether the flag service would answer. The latest evaluation tells,
// unless the checks have found out more since.
func isLive(u *usage, evaluated time.Time, d *watch.Dependency) bool {
	dep := d.Status()
	works := dep.State == watch.Up && dep.Breaker != breaker.Open
	if source(u.source.Load()) == fromProvider {
		return works || evaluated.After(dep.Since) && dep.State == watch.Down // A provider may answer from its cache.
	}
	checksPass, recoveredAt := d.Checks()
	mended := recoveredAt.After(evaluated) || !u.mayFailAlone.Load() && dep.LastUp.After(evaluated)
	return works && checksPass && mended
}

// reveal returns a value as JSON, or why it is hidden. The pin is shown in any case,
// and a bool tells nothing about a user.
func (f *flag) reveal(value any, varies bool) (string, status.Hidden) {
	if f.hasPin() && value != nil && sameJSON(f.pin.Value, value) {
		return f.shownPin(), ""
	}
	_, isBool := value.(bool)
	switch shown := loggable(value); {
	case shown == notShown:
		return "", status.MaybeSecret
	case varies && !isBool:
		return "", status.MaybePerUser
	}
	return fmt.Sprint(value), ""
}
