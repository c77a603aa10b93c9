package status

import (
	"fmt"
	"slices"
	"time"
)

// markWhatHeldReadiness marks the steps that are unfinished or have failed or,
// if there are none, the one that readiness waited for longest.
func markWhatHeldReadiness(steps []Step) {
	var finished []*Step
	waiting := false
	for i := range steps {
		switch step := &steps[i]; {
		case step.Kind == Optional:
		case step.Ended.IsZero() || step.Error != "":
			step.HeldReadiness, waiting = true, true
		default:
			finished = append(finished, step)
		}
	}
	if !waiting && len(finished) > 0 {
		longestOnCriticalPath(finished).HeldReadiness = true
	}
}

// longestOnCriticalPath walks back from the step that ended last, through what
// each had waited for. A longer step that ran in parallel with that chain delayed nothing.
func longestOnCriticalPath(steps []*Step) *Step {
	slices.SortStableFunc(steps, func(a, b *Step) int { return b.Ended.Compare(a.Ended) })
	current, longest := steps[0], steps[0]
	for _, step := range steps[1:] {
		if current.waitedFor(step) {
			if current = step; step.took() > longest.took() {
				longest = step
			}
		}
	}
	return longest
}

// waitedFor reports whether s may owe its beginning to other. A hook or a
// dependency begins when another has ended. A hold may be placed at any time.
func (s *Step) waitedFor(other *Step) bool {
	if s.Kind == Hold {
		return other.Began.Before(s.Began)
	}
	return other.Kind != Hold && !other.Ended.After(s.Began)
}

func (s *Step) took() time.Duration { return s.Ended.Sub(s.Began) }

// explainStart says what a start is waiting for. The service reports its holds itself.
func (s *Snapshot) explainStart() {
	if s.Phase != Starting {
		return
	}
	for _, step := range s.Start {
		switch {
		case !step.Ended.IsZero():
		case step.Kind == Hook:
			s.NotReady = append(s.NotReady, fmt.Sprintf("OnStart hook %s is still running", step.Name))
		case step.Kind == Constructor, step.Kind == Invoke:
			s.NotReady = append(s.NotReady, fmt.Sprintf("%s %s is still running", step.Kind, step.Name))
		case step.Kind == Critical && step.Error != "":
			s.NotReady = append(s.NotReady, fmt.Sprintf("critical dependency %q is not up yet: %s", step.Name, step.Error))
		case step.Kind == Critical:
			s.NotReady = append(s.NotReady, fmt.Sprintf("critical dependency %q has not answered yet", step.Name))
		}
	}
	if len(s.NotReady) == 0 {
		s.NotReady = append(s.NotReady, "the start is not over")
	}
}
