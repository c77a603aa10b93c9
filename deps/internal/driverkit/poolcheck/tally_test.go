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
	tally.Taken("a", time.Hour) // The pool has room, so this is no wait.
	tally.Taken("a", time.Second)
	tally.Taken("b", 0)
	tally.GaveUp("a")
	want := Stats{Max: 2, InUse: 2, Uses: 3, Waits: 1, WaitTime: time.Second, GaveUp: 1}
	if got := tally.Busiest(); got != want || tally.InUse() != 3 {
		t.Errorf("got %+v and %d in use, want %+v and 3", got, tally.InUse(), want)
	}

	tally.Remove("a")
	tally.Returned("a")
	tally.Returned("b")
	want.Max, want.Idle, want.InUse = 3, 3, 0
	if got := tally.Busiest(); got != want || !slices.Equal(tally.Addresses(), []string{"b"}) {
		t.Errorf("got %+v at %v, want %+v at b", got, tally.Addresses(), want)
	}
}
