package poolcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

// A round is one check.
type round struct {
	*Checker
	stats  Stats
	began  time.Time
	budget time.Duration
	// sparesPool is set if the check must leave the pool alone, as when the service has.
	sparesPool bool

	// onOpen and onNew have ended during the round, on an open connection and on a new one.
	onOpen, onNew *attempt
	// late is how long an answer took that was too slow for its own check.
	late time.Duration
	// refusal is the server's no to a login, which may have been too slow for its own check.
	refusal error
}

func answered(a *attempt) bool { return a != nil && a.answered }

func (r *round) run(ctx context.Context) error {
	for len(r.finished) > 0 {
		r.note(<-r.finished)
	}
	if r.running.Load() > maxRunning-8 { // A round starts fewer than 8.
		return errStuck
	}
	if r.pool.Dial == nil {
		r.reachThroughPool(ctx)
	} else {
		r.reach(ctx)
	}
	// A pool pings or logs in before it hands a connection out, so that is a late answer too. The
	// question itself may take a few more round trips.
	if a := r.open; a != nil && a.borrows && a.connected.Load() {
		if took := a.asked.Sub(a.began); took > r.budget/2 && time.Since(a.asked) < 3*took {
			r.late = max(r.late, took)
		}
	}
	if r.unanswered++; answered(r.onOpen) || answered(r.onNew) || r.late > 0 {
		r.unanswered, r.lastAnswer = 0, time.Now()
	}
	return r.verdict(ctx)
}

// reach tries an open connection, and a new one too where that does not settle it.
func (r *round) reach(ctx context.Context) {
	r.sinceLogin++
	// A pool with nothing idle logs in for its next call, so that is when logins matter.
	due := r.loginDue.Swap(false) || r.loginErr != nil || r.sinceLogin > loginEvery ||
		r.stats.Idle == 0 && !r.sparesPool && !r.slow.Load()
	if due && !r.pool.Spare {
		r.Yield()
	}
	r.askOpen()
	headStart := r.began.Add(max(r.budget/4, min(2*r.answerTook, r.budget)))
	if !due {
		if r.open != nil && r.open.began.Add(headStart.Sub(r.began)).After(r.began) {
			r.await(ctx, headStart, func() bool { return r.onOpen != nil })
		}
		needsOwn := r.answerTook > slowAnswer && r.own.Load() == nil && r.keepsOwn()
		if answered(r.onOpen) && r.onOpen.err == nil && !needsOwn {
			return
		}
	}

	r.logIn(r.pool.Dial)
	if r.open == nil && r.onOpen == nil && r.stats.Idle > 0 {
		// The pool is spared only while logins work, since its connections may outlive them.
		if r.await(ctx, r.began.Add(r.budget/2), func() bool { return r.onNew != nil }); r.onNew == nil {
			r.open = r.start(r.pool.Borrow, true)
		}
	}
	r.await(ctx, time.Time{}, func() bool { return r.onNew != nil || r.onOpen != nil && r.onOpen.answered })
	if r.onNew == nil {
		r.await(ctx, time.Now().Add(r.budget/4), func() bool { return r.onNew != nil })
		return
	}
	if r.onNew.answered {
		r.replaceMute(ctx)
		return
	}
	// Only the pool's own connections can show whether the service still works.
	if r.onOpen == nil && r.open == nil && r.stats.Idle > 0 {
		r.open = r.start(r.pool.Borrow, true)
	}
	if r.open != nil && (r.startedNow(r.open) || r.pool.Refused(r.onNew.err)) {
		r.await(ctx, time.Time{}, func() bool { return r.onOpen != nil })
	}
}

// keepsOwn reports whether the next check has a use for an own connection, and may have one.
func (r *round) keepsOwn() bool {
	switch {
	case r.crowded():
		return false
	case r.pool.DialsUnseen:
		return r.slow.Load() && r.stats.Idle+r.stats.taken() == 0
	}
	return r.sparesPool || r.slow.Load() || r.answerTook > slowAnswer
}

// askOpen starts the attempts on open connections that are not running already.
func (r *round) askOpen() {
	if r.stats.full() && r.waiter == nil {
		r.waiter = r.start(r.pool.Borrow, true)
	}
	if r.open != nil {
		return
	}
	if own := r.own.Swap(nil); own != nil {
		r.open = r.start(func(context.Context) (Conn, error) { return *own, nil }, false)
	} else if r.stats.Idle > 0 && !r.sparesPool || r.pool.Dial == nil && !r.stats.full() {
		r.open = r.start(r.pool.Borrow, true)
	}
}

func (r *round) logIn(dial func(context.Context) (Conn, error)) {
	r.sinceLogin = 0
	stop(&r.newestLogin)
	if login := r.start(dial, r.pool.Dial == nil); r.oldestLogin == nil {
		r.oldestLogin = login
	} else {
		r.newestLogin = login
	}
}

// reachThroughPool is reach for a client whose only way to a new connection is its pool.
func (r *round) reachThroughPool(ctx context.Context) {
	stalled := r.open != nil
	r.askOpen()
	if stalled && r.unanswered >= 2 {
		r.makeRoom(ctx)
	}
	if stalled && !r.pool.Stats().full() {
		r.logIn(r.pool.Borrow)
	}
	r.await(ctx, time.Time{}, func() bool { return r.onOpen != nil || r.onNew != nil })
	if r.onNew == nil && r.onOpen != nil && !r.onOpen.answered && !r.pool.Refused(r.onOpen.err) {
		r.logIn(r.pool.Borrow) // That connection may have been the only stale one.
		r.await(ctx, time.Time{}, func() bool { return r.onNew != nil })
	}
	if answered(r.onNew) {
		r.replaceMute(ctx)
	}
	if r.endSweep != nil && (answered(r.onOpen) || answered(r.onNew)) {
		time.AfterFunc(max(r.budget/4, 2*r.answerTook), r.endSweep)
		r.endSweep = nil
	}
}

// makeRoom has the pool's next connection be a new one, after several checks with no answer.
// The idle connections are taken aside, and those that answer in the end go back.
func (r *round) makeRoom(ctx context.Context) {
	if r.endSweep == nil {
		var aside context.Context
		aside, r.endSweep = context.WithTimeout(r.lifetime, patience)
		go r.pool.Sweep(aside)
		r.await(ctx, time.Now().Add(r.budget/16), func() bool { return false })
	}
	if r.pool.Stats().full() {
		stop(&r.newestLogin)
		stop(&r.oldestLogin)
		stop(&r.open)
		r.open = r.start(r.pool.Borrow, true)
	}
}

// replaceMute clears the connections that fail or stay silent although a new one has answered.
// Each would cost the service a call.
func (r *round) replaceMute(ctx context.Context) {
	grace := max(r.budget/4, 2*r.answerTook)
	if r.open != nil || r.startedNow(r.waiter) {
		r.await(ctx, time.Now().Add(grace), func() bool { return r.onOpen != nil })
	}
	if answered(r.onOpen) || r.onOpen == nil && (r.open == nil || ctx.Err() != nil) {
		return
	}
	stop(&r.open)
	// The sweep has its own time, since the check's end would cost good connections.
	sweep, swept := context.WithTimeout(r.lifetime, grace)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer swept()
		r.pool.Sweep(sweep)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (r *round) startedNow(a *attempt) bool { return a != nil && !a.began.Before(r.began) }

// await notes the attempts that end, until done is true, ctx ends, or until has come.
// A zero until never comes.
func (r *round) await(ctx context.Context, until time.Time, done func() bool) {
	var timeUp <-chan time.Time
	if !until.IsZero() {
		timeUp = time.After(time.Until(until))
	}
	for !done() {
		select {
		case a := <-r.finished:
			r.note(a)
		case <-timeUp:
			return
		case <-ctx.Done():
			return
		}
	}
}

// note takes an attempt's result.
func (r *round) note(a *attempt) {
	r.running.Add(-1)
	result, queued := &r.onOpen, a == r.waiter
	switch a {
	case r.open:
		r.open = nil
	case r.waiter:
		r.waiter = nil
	case r.oldestLogin:
		r.oldestLogin, r.newestLogin, result = r.newestLogin, nil, &r.onNew
	case r.newestLogin:
		r.newestLogin, result = nil, &r.onNew
	default:
		return
	}
	if result == &r.onNew {
		r.noteLogin(a)
	}
	overdue := a.began.Before(r.began)
	if a.answered {
		r.answerTook = a.ended.Sub(a.asked)
		took := r.answerTook
		if a.borrows && !queued { // A pool may ping or log in before it hands a connection out.
			took = a.ended.Sub(a.began)
		}
		if overdue && took > r.budget {
			// Asking again tells a server that is slow from one that has been frozen.
			r.late = took
			if !a.ended.Before(r.began) {
				r.askOpen()
			}
			return
		}
	}
	if a.ended.Before(r.began) || !a.answered && (overdue || queued) || answered(*result) {
		return
	}
	*result = a
}

func (r *round) noteLogin(a *attempt) {
	if !a.answered {
		if r.loginErr = a.err; r.pool.Refused(a.err) {
			r.refusal = a.err
		}
		return
	}
	r.loginErr, r.loginTook = nil, a.asked.Sub(a.began)
	stop(&r.oldestLogin)
	stop(&r.newestLogin)
}

// verdict applies the table in the package's doc.
func (r *round) verdict(ctx context.Context) error {
	now := r.pool.Stats()
	var loginErr, openErr error
	if r.onNew != nil {
		loginErr = r.onNew.err
	}
	if r.onOpen != nil {
		openErr = r.onOpen.err
	}
	switch {
	case answered(r.onNew) && (loginErr == nil || !answered(r.onOpen)):
		return r.answer(loginErr, answered(r.onOpen) && openErr != nil)
	case answered(r.onOpen) && (openErr != nil || r.pool.Dial == nil):
		return r.answer(openErr, false)
	case answered(r.onOpen) && r.loginErr != nil && now.Idle+now.InUse == 0:
		return r.loginErr // It is the check's own connection, and the service has none.
	case answered(r.onOpen) && r.loginErr != nil:
		return loginsFail(r.loginErr)
	case answered(r.onOpen) && r.oldestLogin.waited() > r.budget:
		return watch.Warning(errors.New("it answers on open connections, but new logins are slow or hang: " +
			"check its load, its authentication service and the network"))
	case answered(r.onOpen):
		return r.answer(nil, false)
	case r.late > 0:
		return watch.Warning(fmt.Errorf("it took %v to answer: check its load, the network and any pooler's queue",
			r.late.Round(time.Millisecond)))
	}

	failure, login := cmp.Or(loginErr, openErr, r.refusal), cmp.Or(r.newestLogin, r.oldestLogin)
	switch {
	case failure != nil && r.pool.Refused(failure) && r.stats.InUse > 0 && now.Idle+now.InUse > 0:
		return loginsFail(failure)
	case failure != nil:
		return failure
	case r.pool.Dial == nil && r.open == nil && r.waiter.waited() > 0:
		return watch.Inconclusive(errors.New("no check can be made, so it may be frozen"))
	case r.pool.MayBePooler && r.startedNow(login) && login.connected.Load():
		err := fmt.Errorf("the login worked, so a pooler may be full or paused: %w", context.Cause(ctx))
		if r.began.Sub(r.lastAnswer) < longestQueue {
			return watch.Queued(err)
		}
		return err
	}
	return cmp.Or(ctx.Err(), context.DeadlineExceeded)
}

// answer returns the server's answer. If it is good while the pool's connections complain, or did
// so last time, then the name has moved, and they lead to a server that has lost its role.
func (r *round) answer(err error, poolComplains bool) error {
	if err == nil && (poolComplains || r.complained) && r.pool.Retire != nil {
		r.pool.Retire()
	}
	r.complained = err != nil
	return err
}

func loginsFail(err error) error {
	return watch.Warning(fmt.Errorf("open connections go on, but new logins fail: %w", err))
}
