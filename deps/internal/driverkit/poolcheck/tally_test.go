package poolcheck

import (
	"slices"
	"testing"
	"time"
)

func TestTallyFollowsTheBusiestPool(t *testing.T) {
	var tally Tally
	tally.Add("a", 2)
	tally.Add("b", 3)
	tally.Opened("a", 2)
	tally.Opened("b", 3)
	tally.Taken("a", 1, time.Hour) // The pool has room, so this is no wait.
	tally.Taken("a", 2, time.Second)
	tally.Taken("b", 1, 0)
	tally.GaveUp("a")
	want := Stats{Max: 2, InUse: 2, Uses: 3, Waits: 1, WaitTime: time.Second, GaveUp: 1}
	left := tally.Running()
	if got := tally.Busiest(); got != want || left() != 3 {
		t.Errorf("got %+v and %d in use, want %+v and 3", got, left(), want)
	}

	tally.Remove("a")
	tally.Returned("a", 1)
	tally.Returned("b", 1)
	want.Max, want.Idle, want.InUse = 3, 3, 0
	if got := tally.Busiest(); got != want || !slices.Equal(tally.Addresses(), []string{"b"}) {
		t.Errorf("got %+v at %v, want %+v at b", got, tally.Addresses(), want)
	}
	if tally.Taken("b", 1, 0); left() != 0 {
		t.Errorf("%d calls are left, though all that ran have ended", left())
	}
}
