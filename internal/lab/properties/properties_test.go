package properties

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/readyfx/readyfx/internal/long"
)

const (
	// A run of fullSchedules or more must reach every state of interest.
	fullSchedules  = 2000
	quickSchedules = 100
	checksFlag     = "rapid.checks"
)

func TestMain(m *testing.M) {
	schedules := quickSchedules
	if long.Enabled() {
		schedules = fullSchedules
	}
	// The command line is parsed later, and so overrides these.
	for name, value := range map[string]string{checksFlag: strconv.Itoa(schedules), "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	debug.SetGCPercent(800) // the heap is tiny, and each schedule is all garbage
	os.Exit(m.Run())
}

func TestSchedules(t *testing.T) {
	var firstFailure sync.Once
	schedules, reached := 0, map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		p := drawPlan(rt)
		var w *world
		passed := false
		defer func() {
			if !passed {
				firstFailure.Do(func() { fmt.Fprintln(t.Output(), w.report()) })
				rt.Log(w.report())
			}
		}()
		// The bubble itself fails if a goroutine is left in it.
		rapid.SyncTest(rt, func(*rapid.T) {
			w = newWorld(p)
			w.play()
		})
		if len(w.violations) > 0 {
			rt.Fatal(w.violations[0])
		}
		passed = true
		schedules++
		for state := range w.reached {
			reached[state]++
		}
	})
	// Near the test's timeout, rapid stops early and passes.
	if !t.Failed() && !testing.Short() && schedules < askedSchedules() {
		t.Errorf("only %d of %d schedules ran: raise -timeout", schedules, askedSchedules())
	}
	wantCoverage(t, schedules, reached)
}

func askedSchedules() int { return flag.Lookup(checksFlag).Value.(flag.Getter).Get().(int) }

func askForSchedules(n int) { _ = flag.Set(checksFlag, strconv.Itoa(n)) } // it takes any number
