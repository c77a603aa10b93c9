package lifecycle

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/status"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

const (
	// slowStep is how long a part of fx.New must take to be on the timeline.
	slowStep = 20 * time.Millisecond
	// maxBuildSteps bounds those parts. The shortest gives way to a longer one.
	maxBuildSteps = 100
)

// construction times fx.New for the timeline of the start. It is a
// fxcompat.CallObserver, and is safe for concurrent use.
type construction struct {
	mu    sync.Mutex
	steps []status.Step
	// running has run since the last notice, unless it is nil.
	running    *fxcompat.Call
	lastNotice time.Time
	// accounted is the end of the last step. What has run since was quick, or had no notice.
	accounted time.Time
	// waits is set if what is running waits for an Eager dependency, which has a step of its own.
	waits bool
}

// constructionFromNow returns the constructor of a construction. fx builds its own
// logger, with all that this needs, before anything can observe it. So the first
// application's timeline begins now, when the option is made.
func constructionFromNow() func(fx.Shutdowner) *construction {
	var made atomic.Pointer[time.Time]
	now := time.Now()
	made.Store(&now)
	return func(shutdowner fx.Shutdowner) *construction {
		c := &construction{lastNotice: time.Now(), accounted: time.Now()}
		if began := made.Swap(nil); began != nil {
			c.add(status.Setup, "main, fx itself or what its logger needs", *began, c.lastNotice)
		}
		fxcompat.AppOf(shutdowner).ObserveCalls(c)
		return c
	}
}

// Running implements fxcompat.CallObserver.
func (c *construction) Running(call fxcompat.Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.lastNotice = &call, time.Now()
}

// Returned implements fxcompat.CallObserver.
func (c *construction) Returned(call fxcompat.Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.lastNotice) >= slowStep {
		c.addUnnamed()
		if c.accounted = now; !c.waits {
			c.add(kindOf(call), call.ShortName(), c.lastNotice, now)
		}
	}
	c.running, c.lastNotice, c.waits = nil, now, false
}

func kindOf(call fxcompat.Call) status.StepKind {
	if call.Invoked {
		return status.Invoke
	}
	return status.Constructor
}

// noteWait may be called on nil, since fx's logger may need an Eager dependency.
func (c *construction) noteWait() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waits = true
	}
}

// finish is called when the application starts.
func (c *construction) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addUnnamed()
	c.add(status.Setup, "main, between fx.New and the start", c.lastNotice, time.Now())
}

// addUnnamed adds the time since the last step: quick functions, fx's own work, and
// what the logger of a module needs, of which fx gives no notice.
func (c *construction) addUnnamed() {
	c.add(status.Setup, "other work in fx.New", c.accounted, c.lastNotice)
}

func (c *construction) add(kind status.StepKind, name string, began, ended time.Time) {
	if ended.Sub(began) < slowStep {
		return
	}
	c.steps = append(c.steps, status.Step{Kind: kind, Name: name, Began: began, Ended: ended})
	if len(c.steps) > maxBuildSteps {
		slices.SortFunc(c.steps, func(a, b status.Step) int { return cmp.Compare(b.Ended.Sub(b.Began), a.Ended.Sub(a.Began)) })
		c.steps = c.steps[:maxBuildSteps]
	}
}

func (c *construction) report(s *status.Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Start = append(s.Start, c.steps...)
	if c.running != nil && !c.waits && time.Since(c.lastNotice) >= slowStep {
		s.Start = append(s.Start, status.Step{Kind: kindOf(*c.running), Name: c.running.ShortName(), Began: c.lastNotice})
	}
}
