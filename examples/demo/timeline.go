package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// An actor is whom a line of the timeline is about.
type actor string

const (
	world       actor = "--"
	plainFx     actor = "plain fx"
	withReadyfx actor = "readyfx"
	quoted      actor = "" // It marks what a command printed.
)

const lineWidth = 100

// A timeline prints what a scene observes and counts the surprises.
type timeline struct {
	out        io.Writer
	began      time.Time
	unexpected int
}

func (t *timeline) note(who actor, format string, args ...any) {
	line := fmt.Sprintf("  %4.1fs  %-8s ", time.Since(t.began).Seconds(), who)
	margin := len(line)
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if len(line) > margin && len(line)+1+len(word) > lineWidth {
			fmt.Fprintln(t.out, line)
			line = strings.Repeat(" ", margin+2)
		}
		line += " " + word
	}
	fmt.Fprintln(t.out, line)
}

// expect notes an observation, and fails the scene unless it was the expected one.
func (t *timeline) expect(expected bool, who actor, format string, args ...any) {
	if !expected {
		t.unexpected++
		format = "UNEXPECTED: " + format
	}
	t.note(who, format, args...)
}

func (t *timeline) err() error {
	if t.unexpected > 0 {
		return fmt.Errorf("unexpected outcomes: %d", t.unexpected)
	}
	return nil
}

// brief rounds a duration for reading.
func brief(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d >= 10*time.Millisecond:
		return fmt.Sprintf("%dms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	}
}
