package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/redact"
)

const (
	// maxAbandoned bounds the goroutines that a hung driver can hold.
	maxAbandoned = 3
	// maxOpenCloses does the same for a driver whose Close hangs.
	maxOpenCloses = 16
	// attemptGrace lets a driver that honours its deadline give its own error.
	attemptGrace = 10 * time.Millisecond
)

var (
	errAtCap      = fmt.Errorf("%d abandoned attempts have not returned, so no more are made until one does: the driver ignores its context", maxAbandoned)
	errClosesHang = fmt.Errorf("%d old clients are still closing, so no more are opened until one has: the driver's Close ignores its context", maxOpenCloses)
)

type timeoutError struct {
	step  string
	after time.Duration
	cause error // It is what the driver said, if anything.
}

func (e *timeoutError) Error() string {
	text := fmt.Sprintf("%s timed out after %v", e.step, e.after)
	if e.cause != nil {
		text += ": " + e.cause.Error()
	}
	return text
}

func (e *timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }
func (e *timeoutError) Unwrap() error        { return e.cause }

// attempt makes one driver call within timeout. A success that comes too late
// is a timeout all the same, and undo is called for it.
func (d *Dependency) attempt(ctx context.Context, step string, timeout time.Duration, call func(context.Context) error, undo func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The call counts from the outset, since the watchers that Switch starts can overlap.
	if d.abandoned.Add(1) > maxAbandoned {
		d.abandoned.Add(-1)
		return errAtCap
	}
	deadline := time.Now().Add(timeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()

	err := bounded.Call(ctx, attemptGrace, func(ctx context.Context) error {
		defer d.abandoned.Add(-1)
		return call(ctx)
	}, func(err error) {
		if err == nil {
			undo()
		}
	})
	// A socket's deadline can fire just before the context's.
	if ctx.Err() == nil && time.Now().Before(deadline) {
		return err
	}
	switch {
	case err == nil:
		d.tasks.Go(undo)
	case IsWarning(err), IsInconclusive(err):
		return err
	case errors.Is(err, bounded.ErrAbandoned), err.Error() == context.DeadlineExceeded.Error():
		err = nil
	}
	return &timeoutError{step: step, after: timeout, cause: err}
}

// open returns the current session, and opens one if there is none. It returns
// nil if the driver has no client to give.
func (w *watcher) open(ctx context.Context) (*Session, error) {
	w.mu.Lock()
	s := w.session
	w.mu.Unlock()
	if s != nil {
		return s, nil
	}
	if w.openCloses.Load() >= maxOpenCloses {
		return nil, errClosesHang
	}

	var opened *Client
	driver := w.driver
	undo := func() { w.discard(driver, opened) }
	err := w.attempt(ctx, "connecting", w.timeout, func(ctx context.Context) (err error) {
		opened, err = w.openClient(ctx, driver)
		return err
	}, undo)
	if err != nil || opened == nil {
		return nil, err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		w.tasks.Go(undo)
		return nil, err
	}
	w.session = w.newSession(driver, opened)
	return w.session, nil
}

// retireLost retires a client that has closed for good, and reports whether another may be dialled.
func (w *watcher) retireLost(ctx context.Context, cause error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.driver.Dials || w.keepClient {
		return false
	}
	if ctx.Err() == nil && w.driver == w.activeDriver {
		w.retire(w.AttemptTimeout)
		now := time.Now()
		w.lostAt.Store(&now)
		w.warnings.check = fmt.Errorf("connecting again: %w", redact.Error(cause))
		w.republish()
	}
	return true
}

// repair does what can be done for a client that is Down, before its next
// check. It runs at the cap too, since it may be what frees the hung attempts.
func (w *watcher) repair(ctx context.Context) {
	w.mu.Lock()
	s := w.session
	if s == nil || ctx.Err() != nil {
		w.mu.Unlock()
		return
	}
	driver := w.driver
	if driver.Dials && driver.Recover == nil && !w.keepClient {
		w.retire(w.AttemptTimeout)
	}
	w.mu.Unlock()

	if driver.Recover == nil || !s.enter() {
		return
	}
	defer s.users.leave()
	if !w.recovering.CompareAndSwap(false, true) {
		w.recoverErr = bounded.ErrAbandoned
		return
	}
	ctx, cancel := context.WithTimeout(ctx, w.AttemptTimeout)
	defer cancel()
	w.recoverErr = bounded.Call(ctx, attemptGrace, func(ctx context.Context) error {
		defer w.recovering.Store(false)
		return driver.Recover(ctx, s.client)
	}, nil)
}
