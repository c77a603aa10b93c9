package drill

import (
	"cmp"
	"slices"
	"time"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/watch"
)

// A dependency with no server may refuse calls in the control too. A step that
// retries it would then be slow in every scenario, and so pass for slow by nature.

// refusalRun is a run of calls that one step of the boot has had refused.
type refusalRun struct {
	step        string
	first, last time.Time
	calls       int
}

// fewestRetries spares a slow step that only announces its beginning and its end.
const fewestRetries = 3

func (in *injector) noteRefusal(spec *watch.Spec) {
	if !in.isControl() || spec.Critical {
		return
	}
	frames := stack(slices.Collect(caller.Frames())).step()
	if len(frames) == 0 {
		return
	}
	step := frames.outermost().Function
	if hook := in.hook.Load(); hook != nil {
		step = *hook
	}
	in.locked(func() {
		s := in.refusalRuns[spec.Name]
		if s.step != step {
			s = refusalRun{step: step, first: time.Now()}
		}
		s.last, s.calls = time.Now(), s.calls+1
		in.refusalRuns[spec.Name] = s
	})
}

// retried returns the optional dependencies that a step has kept on calling for
// longer than a fault may delay the boot.
func (in *injector) retried() (names []string) {
	in.locked(func() {
		for name, s := range in.refusalRuns {
			if s.calls >= fewestRetries && s.last.Sub(s.first) > cmp.Or(in.within, slack) {
				names = append(names, name)
			}
		}
	})
	return names
}
