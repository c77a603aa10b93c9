package admin

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// Positions on the timeline are in percent of its width.
const (
	// linePosition is where readiness, or else the present, stands. The room after
	// it is for optional dependencies, which may connect hours later or never.
	linePosition = 80.0
	minWidth     = 0.6
)

// timeline draws the start.
type timeline struct {
	LineLabel string
	Bars      folded[bar]
}

type bar struct {
	status.Step
	X, Width string
	Took     time.Duration // For a step that has not ended, it is the time so far.
	RunsOff  bool          // The bar runs past the right edge.
}

// Line is the position of the vertical line that marks readiness.
func (timeline) Line() string { return percent(linePosition) }

// Line is the position of the same line, of which each bar draws a piece.
func (bar) Line() string { return percent(linePosition) }

func timelineOf(s status.Snapshot) timeline {
	line, label := s.FirstReady, "ready at "
	if line.IsZero() {
		line, label = s.Taken, "not ready after "
	}
	span := max(line.Sub(s.Started), time.Nanosecond)
	place := func(t time.Time) float64 { return linePosition * float64(t.Sub(s.Started)) / float64(span) }

	var bars []bar
	// Optional steps go last, so that the steps that readiness waited for stand together.
	for _, step := range moveToFront(s.Start, func(step status.Step) bool { return step.Kind != status.Optional }) {
		end := cmp.Or(step.Ended, s.Taken)
		x := min(place(step.Began), 100-minWidth)
		width := max(min(place(end), 100)-x, minWidth)
		bars = append(bars, bar{step, percent(x), percent(width), end.Sub(step.Began), place(end) > 100})
	}
	return timeline{LineLabel: label + brief(span), Bars: foldBars(bars)}
}

// foldBars keeps open the steps that held readiness and then the longest. Both
// parts keep their order.
func foldBars(bars []bar) folded[bar] {
	open := slices.Clone(bars)
	slices.SortStableFunc(open, func(a, b bar) int { return cmp.Compare(b.Took, a.Took) })
	open = fold(moveToFront(open, func(b bar) bool { return b.HeldReadiness }), openRows).Open
	return fold(moveToFront(bars, func(b bar) bool { return slices.Contains(open, b) }), openRows)
}

func percent(p float64) string { return fmt.Sprintf("%.2f%%", p) }
