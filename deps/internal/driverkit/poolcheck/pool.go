// Package poolcheck checks a server through a pool of connections, at no cost to the pool.
//
// A check asks on an idle connection of the pool. It logs in on a connection of its own where
// the pool has none to spare, where asking would keep one from expiring, where the server is
// slow, and now and then to see that logins work. Cancelling a question would destroy its
// connection, so one that outlasts its check goes on, and its answer counts for a later check.
//
//	open connections   a new login     the result
//	answer             any but below   their answer
//	answer             fails or lags   Warning
//	answer, but late   any             Warning
//	fail or are mute   answers         its answer; the idle ones are swept
//	warn or are unfit  answers well    nil; the pool's connections are retired
//	are all in use     is refused      Warning
//	are all in use     cannot be made  inconclusive
//	are mute           is then mute    the error, marked as queued if there may be a pooler
//	fail or are mute   fails           the error
//
// A check that would pass warns if the pool is starved, or grows without a limit.
package poolcheck

import (
	"context"
	"time"
)

// Pool is what a driver tells a [Checker] about one client. Its functions must be safe for
// concurrent use, and return soon after their context ends.
type Pool struct {
	// Stats returns the pool's counts now.
	Stats func() Stats
	// Borrow takes a connection from the pool, and waits for one if the pool is full.
	Borrow func(context.Context) (Conn, error)
	// Dial logs in outside the pool. It is nil if the client does not reveal how.
	Dial func(context.Context) (Conn, error)
	// DialsUnseen says that the driver does not learn of the pool's dials, and so cannot call
	// [Checker.Yield]. The check then keeps a connection of its own only beside an empty pool
	// on a slow server.
	DialsUnseen bool
	// Sweep asks on all the idle connections side by side, and discards those that fail.
	Sweep func(context.Context)
	// Retire has the pool replace its connections, those in use as they come back. It may be nil.
	Retire func()
	// Refused reports whether an error is the server's own refusal of a login, as for a wrong
	// password or at its connection limit.
	Refused func(error) bool
	// Describe words an error, as diagnose.Check does. It is also given the Warnings.
	Describe func(error) error

	// Spare keeps the checks on a connection of their own, also while the service uses the pool. It is
	// for a pool that drops every connection when one login fails, which a check must not bring about
	// by taking the last idle one. It needs Dial.
	Spare bool
	// MayBePooler says that the server may be a pooler, which lets clients log in and queues their
	// questions while it is paused or full. It needs a Dial that returns only once it has logged in.
	MayBePooler bool

	// LimitSetting names what limits the pool, such as "SetMaxOpenConns".
	LimitSetting string
	// Release says how to give connections back, such as "close every Rows".
	Release string
}

// Conn is a connection that a check holds.
type Conn interface {
	// Ask makes one cheap round trip. Nil, and an error marked by deps.Warn or deps.Unfit, are
	// the server's answers. Any other error is a failure.
	Ask(context.Context) error
	// Close gives a borrowed connection back, or discards it if Ask has failed. It closes a
	// dialled one.
	Close()
}

// Stats is a pool's state. A total that the client library does not keep stays zero.
type Stats struct {
	// Max is the pool's limit, or zero if it has none.
	Max int
	// Idle, InUse and Connecting count its connections, each of them once.
	Idle, InUse, Connecting int
	// ExpiresIdle says that the pool closes connections that stay idle.
	ExpiresIdle bool

	// Uses is a total that rises when connections are taken.
	Uses int64
	// Waits counts the calls that have waited for a connection, and WaitTime adds up their waits.
	Waits    int64
	WaitTime time.Duration
	// GaveUp counts the calls that stopped waiting without one.
	GaveUp int64
}

func (s Stats) taken() int { return s.InUse + s.Connecting }

func (s Stats) full() bool { return s.Max > 0 && s.taken() >= s.Max }
