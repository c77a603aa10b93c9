package drill

import (
	"cmp"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/watch"
)

// A dependency with no server may refuse calls in the control too. A step that
// retries it would then be slow in every trial, and so pass for slow by nature.

// streak is a run of calls that one step of the boot has had refused.
type streak struct {
	step        string
	first, last time.Time
	calls       int
}

// fewestRetries spares a slow step that only announces its beginning and its end.
const fewestRetries = 3

func (r *rig) Refusing(spec *watch.Spec) {
	if !r.isControl() || spec.Critical {
		return
	}
	frames := stack(slices.Collect(caller.Frames())).step()
	if len(frames) == 0 {
		return
	}
	step := frames.outermost().Function
	if hook := r.hook.Load(); hook != nil {
		step = *hook
	}
	r.locked(func() {
		s := r.streaks[spec.Name]
		if s.step != step {
			s = streak{step: step, first: time.Now()}
		}
		s.last, s.calls = time.Now(), s.calls+1
		r.streaks[spec.Name] = s
	})
}

// retried returns the optional dependencies that a step has kept on calling for
// longer than a fault may delay the boot.
func (r *rig) retried() (names []string) {
	r.locked(func() {
		for name, s := range r.streaks {
			if s.calls >= fewestRetries && s.last.Sub(s.first) > cmp.Or(r.within, slack) {
				names = append(names, name)
			}
		}
	})
	return names
}
