package admin

import (
	"fmt"
	"time"
)

// clock is the time of the snapshot, so that nothing depends on the reader's clock.
type clock struct{ now time.Time }

// Age is how long ago t was. It has no milliseconds, as the page is up to a second old itself.
func (c clock) Age(t time.Time) string {
	if age := c.now.Sub(t); age >= time.Second {
		return brief(age)
	}
	return "<1s"
}

// Time is t as a clock in UTC shows it, with the date unless that is today's.
func (c clock) Time(t time.Time) string {
	t = t.UTC()
	if t.Format(time.DateOnly) == c.now.UTC().Format(time.DateOnly) {
		return t.Format("15:04:05\u00a0UTC")
	}
	return t.Format("Jan\u00a02,\u00a015:04:05\u00a0UTC")
}

// brief gives a duration with the precision that a glance needs. No line breaks inside it.
func brief(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Truncate(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Truncate(100 * time.Millisecond).String()
	case d < time.Minute:
		return d.Truncate(time.Second).String()
	case d < time.Hour:
		return fmt.Sprintf("%dm\u00a0%ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh\u00a0%dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd\u00a0%dh", d/day, d%day/time.Hour)
}
