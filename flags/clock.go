package flags

import (
	"sync/atomic"
	"time"
)

// clockTick is how long recent keeps a reading.
const clockTick = 100 * time.Millisecond

// A clock gives times as stamps, which fit an atomic. The stamp zero means never.
// It is safe for concurrent use.
type clock struct {
	epoch time.Time
	kept  atomic.Int64 // It is zero once the reading is clockTick old.
}

func (c *clock) now() int64 { return int64(time.Since(c.epoch)) + 1 }

// recent is now, but up to clockTick behind, so that an evaluation seldom has to read
// the system's clock or to write a new stamp. No timer runs while nobody calls it.
func (c *clock) recent() int64 {
	if stamp := c.kept.Load(); stamp != 0 {
		return stamp
	}
	stamp := c.now()
	if c.kept.CompareAndSwap(0, stamp) {
		time.AfterFunc(clockTick, func() { c.kept.Store(0) })
	}
	return stamp
}

func (c *clock) timeOf(stamp int64) time.Time {
	if stamp == 0 {
		return time.Time{}
	}
	return c.epoch.Add(time.Duration(stamp - 1))
}
