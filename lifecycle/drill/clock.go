package drill

import "time"

const (
	tickEvery = 2 * time.Millisecond
	// longestTick is the most that one tick counts for, so that the time in which
	// a busy machine did not run the test is not held against the service.
	longestTick = 10 * time.Millisecond
	// longestPause is the most that a clock stands still for, in all.
	longestPause = 30 * time.Second
)

// clock paces a loop that polls, and measures it.
type clock struct {
	last           time.Time
	before, passed time.Duration // They are as of the last tick but one, and the last.
	paused         time.Duration
}

func startClock() *clock { return &clock{last: time.Now()} }

func (c *clock) tick(pause bool) {
	time.Sleep(tickEvery)
	took := min(time.Since(c.last), longestTick)
	c.last, c.before = time.Now(), c.passed
	if pause && c.paused < longestPause {
		c.paused += took
	} else {
		c.passed += took
	}
}

// crossed reports whether the last tick reached a multiple of period.
func (c *clock) crossed(period time.Duration) bool { return c.before/period < c.passed/period }

// until returns when done holds, or limit has passed.
func until(limit time.Duration, done func() bool) {
	for c := startClock(); !done() && c.passed <= limit; {
		c.tick(false)
	}
}
