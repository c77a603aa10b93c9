package watch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/readyfx/readyfx/internal/redact"
)

// A Warning about calls outlasts the last such call by two CheckEvery, or by three
// times the gap between the last two, within these bounds.
const (
	shortestWarning = 2 * time.Second
	longestWarning  = time.Minute
)

// warnings holds each reason why a dependency may be in trouble while it is Up. It
// is guarded by Dependency.mu.
type warnings struct {
	check     error // The last check warned, failed or could not be made.
	denied    passing
	refusing  passing
	failing   passing
	shedding  passing
	consumers []consumerWarning
	expiry    *time.Timer // It is nil unless a passing warning stands.
}

// passing is a warning that ends unless its cause recurs.
type passing struct {
	err         error
	last, until time.Time
}

type consumerWarning struct {
	of  *consumer
	err error
}

// current returns the warning that says the most. A driver's check knows causes
// and remedies, and calls know only errors.
func (w *warnings) current() error {
	if IsWarning(w.check) {
		if w.shedding.err != nil { // A full pool must not hide that it is overloaded.
			return fmt.Errorf("%w; also: %w", w.shedding.err, w.check)
		}
		return w.check
	}
	var consumer error
	if len(w.consumers) > 0 {
		consumer = w.consumers[0].err
	}
	return cmp.Or(w.refusing.err, w.shedding.err, w.check, w.failing.err, w.denied.err, consumer)
}

// sameWarning disregards numbers, such as counts, ports and durations, so that one
// trouble is logged once.
func sameWarning(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	words := func(err error) []string {
		return strings.FieldsFunc(err.Error(), func(r rune) bool { return !unicode.IsLetter(r) })
	}
	return slices.Equal(words(a), words(b))
}

// renew raises or prolongs a passing warning, which keeps its first cause. The
// caller holds d.mu.
func (d *Dependency) renew(p *passing, format string, cause error) (raised bool) {
	now := time.Now()
	lasts := 2 * min(d.CheckEvery, longestWarning)
	if !p.last.IsZero() && now.Sub(p.last) < longestWarning {
		lasts = max(lasts, 3*now.Sub(p.last))
	}
	p.last, p.until = now, now.Add(min(max(lasts, shortestWarning), longestWarning))
	if raised = p.err == nil; raised {
		p.err = fmt.Errorf(format, redact.Error(cause))
		d.expireWarnings()
	}
	return raised
}

var errShedding = errors.New("more arrive than it can serve in time, or than MaxConcurrent allows: add capacity, or send fewer")

// noteShed raises the Warning for a call that was refused because of the load.
func (d *Dependency) noteShed() {
	// An overload refuses calls in bulk, and one that finds the lock taken adds nothing.
	if d.mu.TryLock() {
		defer d.mu.Unlock()
		d.renew(&d.warnings.shedding, "calls are being shed (they fail unsent), since %w", errShedding)
	}
}

// expireWarnings publishes the passing warnings that stand, and has itself called
// when the next of them may have ended. The caller holds d.mu.
func (d *Dependency) expireWarnings() {
	w := &d.warnings
	if w.expiry != nil {
		w.expiry.Stop()
		w.expiry = nil
	}
	next := time.Duration(-1)
	for _, p := range []*passing{&w.denied, &w.refusing, &w.failing, &w.shedding} {
		if left := time.Until(p.until); left <= 0 || isClosed(d.closing) {
			p.err = nil
		} else if p.err != nil && (next < 0 || left < next) {
			next = left
		}
	}
	if next > 0 {
		w.expiry = time.AfterFunc(next, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.expireWarnings()
		})
	}
	d.republish()
}

// setWarning says why the consumer keeps failing, or with nil that it does not.
func (c *consumer) setWarning(err error) {
	err = redact.Error(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	all := &c.warnings.consumers
	switch i := slices.IndexFunc(*all, func(w consumerWarning) bool { return w.of == c }); {
	case i < 0 && err != nil:
		*all = append(*all, consumerWarning{c, err})
	case err != nil:
		(*all)[i].err = err
	case i >= 0:
		*all = slices.Delete(*all, i, i+1)
	default:
		return
	}
	c.republish()
}
