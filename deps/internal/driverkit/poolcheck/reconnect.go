package poolcheck

import "time"

// After a failed check, the pool's statistics are read every pollEvery, until the next check or for pollFor.
const (
	pollEvery = 250 * time.Millisecond
	pollFor   = time.Minute
)

// OnReconnect has checkSoon called if the pool gains a connection after a failed check, or that
// check's question is answered after all. It is for a client whose calls cannot all be seen, which
// would otherwise stay Down until the backoff has passed.
func (c *Checker) OnReconnect(checkSoon func()) { c.checkSoon.Store(&checkSoon) }

// awaitReconnect polls on timers, since nothing tells the checker of a Provided pool to stop.
func (c *Checker) awaitReconnect() {
	checkSoon := c.checkSoon.Load()
	if checkSoon == nil {
		return
	}
	check, until, before := c.checks.Load(), time.Now().Add(pollFor), c.established()
	var poll func()
	poll = func() {
		if c.checks.Load() != check || c.closed.Err() != nil || time.Now().After(until) {
			return
		}
		now := c.established()
		if now > before {
			(*checkSoon)()
			return
		}
		before = now
		time.AfterFunc(pollEvery, poll)
	}
	time.AfterFunc(pollEvery, poll)
}

// established counts the connections that have logged in.
func (c *Checker) established() int {
	stats := c.pool.Stats()
	if c.pool.Dial == nil {
		return stats.Idle // Such a pool counts its dials among the connections in use.
	}
	return stats.Idle + stats.InUse
}
