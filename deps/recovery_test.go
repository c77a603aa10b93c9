package deps_test

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
)

func TestAReplyEndsAnOutageWithoutAStaleWarning(t *testing.T) {
	// A check that hangs is still under way at the reply, and fails after it.
	for name, fault := range map[string]behaviour{"refused": fail(errRefused), "hung": hang} {
		bubble(t, name, func(t *testing.T) {
			var s seam
			var h *handle
			a := started(t, deps.Critical("db", time.Second, s.driver()), fx.Populate(&h))
			s.check.set(fault)
			pass(time.Minute)
			for name == "hung" && s.check.running.Load() == 0 {
				pass(100 * time.Millisecond)
			}
			wantStatus(t, h, deps.Down, "")

			s.check.set(succeed)
			traffic(10*time.Second, func() {
				s.record(nil)
				wantStatus(t, h, deps.Up, "")
			})
			a.wantLogged(1, "has a warning") // It came before the outage.
		})
	}
	bubble(t, "nor does a failed Recover stay in a check's own warning", func(t *testing.T) {
		var f fake
		a, h := optionalHandle(t, f.recovering())
		f.recover.set(fail(errors.New("no repair")))
		f.check.set(fail(errRefused))
		pass(time.Minute)
		f.check.set(fail(deps.Warn(errors.New("read-only"))))
		pass(time.Minute)
		wantStatus(t, h, deps.Up, "read-only")
		a.wantLogged(0, "has a warning", "no repair")
	})
	bubble(t, "but checks that go on failing raise one", func(t *testing.T) {
		var s seam
		var h *handle
		started(t, deps.Critical("db", time.Second, s.driver()), fx.Populate(&h))
		s.check.set(fail(errRefused))
		pass(time.Minute)
		traffic(1500*time.Millisecond, func() { s.record(nil) })
		wantStatus(t, h, deps.Up, "checks are failing")
	})
}
