package poolcheck

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

var errPassword = errors.New("wrong password")

// world is a server and a pool of connections to it.
type world struct {
	t       *testing.T
	checker *Checker

	mu        sync.Mutex
	stats     Stats
	idle      []*conn
	roundTrip time.Duration
	loginErr  error
	frozen    bool
	noLogins  bool  // It makes them hang.
	paused    bool  // It lets logins through, and makes questions wait.
	era       int   // Connections of an earlier era are mute, or else give oldAnswer.
	oldAnswer error // It is what a server that has lost its name says.

	logins, borrows, destroyed, retired, apart int
}

type conn struct {
	w           *world
	era         int
	own, failed bool
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) trip(ctx context.Context, era int, asks bool) error {
	for began := time.Now(); ; time.Sleep(25 * time.Millisecond) {
		var done bool
		w.locked(func() {
			waits := w.frozen || w.paused && asks
			done = !waits && (era == w.era || w.oldAnswer != nil) && time.Since(began) >= w.roundTrip
		})
		if done || ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (c *conn) Ask(ctx context.Context) (err error) {
	if err = c.w.trip(ctx, c.era, true); err != nil {
		c.failed = true
		return err
	}
	c.w.locked(func() {
		if c.era != c.w.era {
			err = c.w.oldAnswer
		}
	})
	return err
}

func (c *conn) Close() {
	c.w.locked(func() {
		if c.own {
			c.w.apart--
			return
		}
		if c.w.stats.InUse--; c.failed {
			c.w.destroyed++
		} else {
			c.w.idle = append(c.w.idle, c)
		}
	})
}

func (w *world) login(ctx context.Context, own bool) (_ Conn, err error) {
	c := &conn{w: w, own: own}
	w.locked(func() { w.logins++; c.era, err = w.era, w.loginErr })
	if w.noLogins {
		<-ctx.Done()
	}
	for range 2 {
		if err := w.trip(ctx, c.era, false); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	w.locked(func() {
		if own {
			w.apart++
		} else {
			w.stats.InUse++
		}
	})
	return c, nil
}

func (w *world) borrow(ctx context.Context) (Conn, error) {
	for ; ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		var c *conn
		var full bool
		w.locked(func() {
			if full = w.stats.full(); len(w.idle) > 0 {
				c, w.idle = w.idle[len(w.idle)-1], w.idle[:len(w.idle)-1]
				w.stats.InUse, w.stats.Uses, w.borrows = w.stats.InUse+1, w.stats.Uses+1, w.borrows+1
			}
		})
		if c != nil {
			return c, nil
		} else if !full {
			return w.login(ctx, false)
		}
	}
	return nil, ctx.Err()
}

func (w *world) sweep(ctx context.Context) {
	var idle []*conn
	w.locked(func() { idle, w.idle = w.idle, nil; w.stats.InUse += len(idle) })
	var asks sync.WaitGroup
	for _, c := range idle {
		asks.Go(func() { _ = c.Ask(ctx); c.Close() })
	}
	asks.Wait()
}

// run gives test a pool of 4 with two idle connections.
func run(t *testing.T, dials bool, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, stats: Stats{Max: 4}}
		w.idle = []*conn{{w: w}, {w: w}}
		pool := Pool{
			Stats:  func() (s Stats) { w.locked(func() { s = w.stats; s.Idle = len(w.idle) }); return s },
			Borrow: w.borrow, Sweep: w.sweep,
			Retire:   func() { w.locked(func() { w.retired++; w.idle = nil }) },
			Refused:  func(err error) bool { return errors.Is(err, errPassword) },
			Describe: func(err error) error { return err }, LimitSetting: "MaxConns", Release: "close every Rows",
		}
		if dials {
			pool.Dial = func(ctx context.Context) (Conn, error) { return w.login(ctx, true) }
		}
		w.checker = New(pool)
		test(w)
		w.checker.Close()
		time.Sleep(time.Second)
		w.want("own connections left open", &w.apart, 0)
	})
}

func eachForm(t *testing.T, test func(*world)) {
	t.Run("dials", func(t *testing.T) { run(t, true, test) })
	t.Run("pool only", func(t *testing.T) { run(t, false, test) })
}

// checks makes n checks at the default pace, and returns a letter for each and the last result.
func (w *world) checks(n int) (results string, err error) {
	for range n {
		ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Second)
		err = w.checker.Check(ctx)
		cancel()
		letter, rest := "F", time.Second
		switch {
		case err == nil:
			letter, rest = ".", 5*time.Second
		case watch.IsWarning(err):
			letter, rest = "W", 5*time.Second
		case watch.IsInconclusive(err):
			letter = "?"
		case watch.IsQueued(err):
			letter = "Q"
		}
		results += letter
		time.Sleep(rest)
	}
	return results, err
}

func (w *world) expect(want string, says ...string) {
	w.t.Helper()
	got, err := w.checks(len(want))
	if got != want {
		w.t.Fatalf("got %s, want %s; the last is %v", got, want, err)
	}
	for _, part := range says {
		if !strings.Contains(err.Error(), part) {
			w.t.Errorf("%q lacks %q", err, part)
		}
	}
}

func (w *world) want(what string, count *int, want int) {
	w.t.Helper()
	var got int
	if w.locked(func() { got = *count }); got != want {
		w.t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func (w *world) fill() { w.locked(func() { w.idle, w.stats.InUse = nil, 4 }) }

func TestHealthyPoolIsAskedAndSeldomLogsIn(t *testing.T) {
	run(t, true, func(w *world) {
		w.expect("..........")
		w.want("logins", &w.logins, 2)
		w.want("own connections", &w.apart, 0)
	})
}

func TestSparedPoolIsNotBorrowedFromWhenLoginsFail(t *testing.T) {
	run(t, true, func(w *world) {
		w.checker.pool.Spare = true
		w.expect(".")
		w.locked(func() { w.borrows, w.loginErr = 0, errPassword })
		w.expect("....WW", "new logins fail")
		w.want("borrows", &w.borrows, 0)
	})
}

func TestIdleConnectionsAreLeftToExpire(t *testing.T) {
	run(t, true, func(w *world) {
		w.stats.ExpiresIdle = true
		w.expect("....")
		w.want("borrows", &w.borrows, 0)
		w.want("logins", &w.logins, 1)
		w.checker.Yield()
		w.want("own connections after Yield", &w.apart, 0)
	})
}

func TestNoConnectionIsKeptThatCouldNotBeYielded(t *testing.T) {
	run(t, true, func(w *world) {
		w.stats.ExpiresIdle, w.checker.pool.DialsUnseen = true, true
		w.expect("..")
		w.want("borrows", &w.borrows, 0)
		w.want("own connections", &w.apart, 0)
	})
}

func TestASlowServersLastPlaceGoesToTheService(t *testing.T) {
	run(t, true, func(w *world) {
		w.roundTrip = 300 * time.Millisecond
		w.expect("..")
		w.want("own connections", &w.apart, 1)
		w.checker.Yield()
		w.want("own connections after Yield", &w.apart, 0)

		w.locked(func() { w.roundTrip = 2 * time.Second })
		_, _ = w.checks(4) // Other tests are about their results.
		w.checker.LoginFailed()
		_, _ = w.checks(2)
		w.want("own connections after a failed login", &w.apart, 0)
	})
}

func TestSlowServerIsAWarningAndCostsNoConnection(t *testing.T) {
	for roundTrip, settled := range map[time.Duration]string{time.Second: "....", 2 * time.Second: "....", 6 * time.Second: "WWWW"} {
		eachForm(t, func(w *world) {
			w.roundTrip = roundTrip
			if got, _ := w.checks(20); strings.Contains(got, "FF") {
				w.t.Errorf("round trips of %v: %s", roundTrip, got)
			} else if !strings.Contains(got, settled) {
				w.t.Errorf("round trips of %v: got %s, want %s in it", roundTrip, got, settled)
			}
			w.want("destroyed", &w.destroyed, 0)
		})
	}
}

func TestFreezeFailsAndLeavesNoTrace(t *testing.T) {
	run(t, true, func(w *world) {
		w.frozen = true
		w.expect("FFFFF")
		time.Sleep(10 * time.Millisecond) // The server must not wake at the very instant of a check.
		w.locked(func() { w.frozen = false })
		w.expect("..")
		w.want("destroyed", &w.destroyed, 0)
	})
}

func TestQuestionsCountAsQueuedWhileLoginsWorkAndNotForEver(t *testing.T) {
	run(t, true, func(w *world) {
		w.expect(".")
		w.locked(func() { w.paused = true })
		w.expect("F")
		w.checker.pool.MayBePooler = true
		w.expect("QQQ", "full or paused")
		w.locked(func() { w.frozen = true })
		w.expect("F")
		w.locked(func() { w.frozen = false })
		w.expect(strings.Repeat("Q", 20))
		time.Sleep(longestQueue / 2)
		w.expect("F", "full or paused")
	})
}

func TestSilentFailoverClearsTheIdleConnections(t *testing.T) {
	run(t, true, func(w *world) {
		w.era++
		w.expect(".")
		w.want("destroyed", &w.destroyed, 2)
	})
	run(t, false, func(w *world) {
		w.idle = append(w.idle, &conn{w: w}, &conn{w: w})
		w.era++
		w.expect("FF..")
		w.want("destroyed", &w.destroyed, 4)
	})
}

func TestRefusedLogins(t *testing.T) {
	run(t, true, func(w *world) {
		w.loginErr = errPassword
		w.expect("....WW", "new logins fail", "wrong password")
		w.locked(func() { w.idle, w.stats.InUse = nil, 1 })
		w.expect("W", "new logins fail")
		w.locked(func() { w.loginErr = io.EOF })
		w.expect("F")
		w.locked(func() { w.loginErr, w.stats.InUse = errPassword, 0 })
		w.expect("F", "wrong password")
		w.locked(func() { w.loginErr = nil })
		w.expect(".")
	})
}

func TestHungLoginsBesideAnUnusedPoolAreAWarning(t *testing.T) {
	run(t, true, func(w *world) {
		w.stats.ExpiresIdle, w.noLogins = true, true
		w.expect(".WWW", "new logins are slow or hang")
	})
}

func TestThePoolsReconnectBringsACheckForward(t *testing.T) {
	eachForm(t, func(w *world) {
		prompts := 0
		w.checker.OnReconnect(func() { w.locked(func() { prompts++ }) })
		w.idle, w.loginErr = nil, io.EOF
		w.expect("FFF")
		w.want("prompts in the outage", &prompts, 0)
		w.locked(func() { w.idle = []*conn{{w: w}} })
		time.Sleep(time.Second)
		w.want("prompts after it", &prompts, 1)
	})
}

func TestLateAnswerBringsACheckForward(t *testing.T) {
	run(t, false, func(w *world) {
		prompts := 0
		w.checker.pool.Stats = func() Stats { return Stats{} }
		w.checker.OnReconnect(func() { w.locked(func() { prompts++ }) })
		w.frozen = true
		w.expect("F")
		w.want("prompts in the outage", &prompts, 0)
		w.locked(func() { w.frozen = false })
		time.Sleep(time.Second)
		w.want("prompts after it", &prompts, 1)
	})
}

func TestSlowRefusalOfALoginIsReported(t *testing.T) {
	run(t, true, func(w *world) {
		w.idle, w.loginErr, w.roundTrip = nil, errPassword, 1500*time.Millisecond
		w.expect("FF", errPassword.Error())
	})
}

func TestMovedNameRetiresThePool(t *testing.T) {
	run(t, true, func(w *world) {
		w.era, w.oldAnswer = 1, watch.Warning(errors.New("read-only"))
		w.expect("..")
		w.want("retired", &w.retired, 1)
	})
}

func TestLeakedPool(t *testing.T) {
	run(t, true, func(w *world) {
		w.fill()
		w.expect("WW", "all 4", "leaked", "close every Rows", "MaxConns")
		w.locked(func() { w.frozen = true })
		w.expect("F", "all 4")
		w.locked(func() { w.frozen, w.stats.InUse = false, 0 })
		w.expect(".")
	})
	run(t, false, func(w *world) {
		w.fill()
		w.expect("??", "frozen", "all 4", "leaked")
		w.locked(func() { w.stats.InUse = 0 })
		w.expect(".")
	})
}

func TestStarvedPool(t *testing.T) {
	eachForm(t, func(w *world) {
		w.expect(".")
		w.locked(func() { w.stats.Waits, w.stats.WaitTime = 100, time.Second })
		w.expect(".")
		w.locked(func() { w.stats.Waits, w.stats.WaitTime = 110, 5*time.Second })
		w.expect("W", "starve", "MaxConns")
		w.expect(".")
	})
}

func TestGrowingPool(t *testing.T) {
	eachForm(t, func(w *world) {
		w.stats.Max = 0
		for _, step := range []struct {
			inUse int
			want  string
		}{{0, "."}, {30, "."}, {60, "W"}, {60, "W"}, {40, "."}, {45, "."}, {50, "."}, {0, "."}} {
			w.locked(func() { w.stats.InUse = step.inUse })
			w.expect(step.want)
		}
		w.locked(func() { w.frozen, w.stats.InUse = true, 50 })
		w.expect("F", "no limit", "set MaxConns")
	})
}
