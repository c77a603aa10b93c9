package status

import (
	"strings"
	"testing"
	"time"
)

func TestMarksWhatHeldReadiness(t *testing.T) {
	const unfinished = -1
	step := func(kind StepKind, name string, began, ended int64) Step {
		s := Step{Kind: kind, Name: name, Began: time.Unix(began, 0)}
		if ended != unfinished {
			s.Ended = time.Unix(ended, 0)
		}
		return s
	}
	for name, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"the slower of two":      {[]Step{step(Critical, "cache", 0, 6), step(Critical, "db", 0, 7), step(Hook, "load", 7, 9)}, "db"},
		"a slow hook":            {[]Step{step(Critical, "db", 0, 1), step(Hook, "load", 1, 9), step(Hook, "serve", 9, 9)}, "load"},
		"parallel to a chain":    {[]Step{step(Critical, "cache", 0, 5), step(Critical, "tunnel", 0, 2), step(Critical, "db", 2, 6)}, "db"},
		"a hold released early":  {[]Step{step(Critical, "db", 0, 4), step(Hold, "warm", 0, 6), step(Hook, "load", 4, 7)}, "db"},
		"a hold released last":   {[]Step{step(Critical, "db", 0, 4), step(Hold, "warm", 0, 6)}, "warm"},
		"a hold from a hook":     {[]Step{step(Critical, "db", 0, 1), step(Hook, "load", 1, 10), step(Hold, "warm", 9, 12)}, "load"},
		"all that are under way": {[]Step{step(Critical, "a", 0, unfinished), step(Critical, "b", 0, 9), step(Hold, "c", 0, unfinished)}, "a c"},
		"a hook that failed":     {[]Step{step(Critical, "db", 0, 9), {Kind: Hook, Name: "load", Ended: time.Unix(9, 0), Error: "broken"}}, "load"},
		"never an optional":      {[]Step{step(Optional, "events", 0, unfinished), step(Optional, "cache", 0, 9)}, ""},
	} {
		markWhatHeldReadiness(c.steps)
		var marked []string
		for _, s := range c.steps {
			if s.HeldReadiness {
				marked = append(marked, s.Name)
			}
		}
		if got := strings.Join(marked, " "); got != c.want {
			t.Errorf("%s: marked %q, want %q", name, got, c.want)
		}
	}
}
