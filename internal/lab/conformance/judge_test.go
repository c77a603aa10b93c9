package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

// steady returns twenty seconds of calls that succeed, and of a healthy status, after edit.
func steady(edit func(second int, c *call, s *sample)) *history {
	var h history
	for second := range 20 {
		at := time.Unix(int64(second), 0)
		c := call{number: second + 1, began: at.Add(time.Millisecond), ended: at.Add(2 * time.Millisecond)}
		s := sample{at: at, state: deps.Up, healthy: true}
		edit(second, &c, &s)
		h.calls, h.samples = append(h.calls, c), append(h.samples, s)
	}
	return &h
}

// once is steady with one call changed.
func once(edit func(*call)) *history {
	return steady(func(second int, c *call, _ *sample) {
		if second == 3 {
			edit(c)
		}
	})
}

// stored marks each request as stored once, but for one that is stored that many times.
func stored(times int) *history {
	h := once(func(*call) {})
	h.arrivals = map[int]int{}
	for _, c := range h.calls {
		h.arrivals[c.number] = 1
	}
	h.arrivals[3] = times
	return h
}

func TestJudge(t *testing.T) {
	var (
		bare, handle, optional = Form{Access: Bare}, Form{Access: Handle}, Form{Access: Handle, Optional: true}

		broken, refusal = errors.New("broken pipe"), &deps.UnavailableError{}
		good            = once(func(*call) {})
		failed          = once(func(c *call) { c.err = broken })
		refused         = once(func(c *call) { c.err = refusal })
		opened          = once(func(c *call) { c.err = fmt.Errorf("%w: %w", refusal, breaker.ErrOpen) })
		timedOut        = once(func(c *call) { c.err, c.ended = broken, c.began.Add(breakerTimeout) })
		allFailed       = steady(func(_ int, c *call, _ *sample) { c.err = broken })
		down            = steady(func(_ int, _ *call, s *sample) { s.state, s.healthy = deps.Down, false })
		lockedOut       = steady(func(_ int, c *call, s *sample) { c.err, s.state, s.healthy = refusal, deps.Down, false })
	)
	for _, test := range []struct {
		name        string
		rules       rules
		form        Form
		twin, plain *history
		want        string
	}{
		{"equal", rules{}, bare, good, good, ""},
		{"a loss", rules{}, bare, failed, good, "lost 1 calls"},
		{"a shared loss", rules{}, bare, failed, failed, ""},
		{"a tolerated loss", rules{tolerance: 1}, bare, failed, good, ""},
		{"a dropped write", rules{tolerance: 1}, bare, stored(0), stored(1), "lost 1 calls"},
		{"a repeated write", rules{}, bare, stored(2), stored(1), "twice"},
		{"a handle's refusal", rules{}, handle, refused, good, ""},
		{"a bare client's refusal", rules{}, bare, refused, good, "lost 1 calls"},
		{"a late refusal", rules{tolerance: 1}, handle, once(func(c *call) { c.err, c.mustAdmit = refusal, true }), good, "lost 1 calls"},
		{"a circuit that must stay closed", rules{staysClosed: true}, optional, opened, good, "lost 1 calls"},
		{"the breaker's timeout", rules{}, optional, timedOut, good, ""},
		{"a timeout with no breaker", rules{}, handle, timedOut, good, "lost 1 calls"},
		{"a success after the deadline", rules{}, handle, failed, once(func(c *call) { c.overdue = true }), ""},
		{"a held caller", rules{}, optional, once(func(c *call) { c.ended = c.began.Add(time.Minute) }), good, "held the caller"},
		{"Down while calls succeed", rules{}, bare, down, good, "its own calls succeeded"},
		{"Down while the plain client works", rules{}, handle, lockedOut, good, "plain client's calls succeeded"},
		{"Down in an outage", rules{}, handle, lockedOut, allFailed, ""},
		{"Down where it must stay Up", rules{staysUp: true}, handle, lockedOut, allFailed, "was Down"},
		{"healthy while calls fail", rules{}, bare, allFailed, allFailed, "was healthy"},
	} {
		got := strings.Join(test.rules.judge(test.form, test.twin, test.plain), "\n")
		if !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
