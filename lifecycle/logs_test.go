package lifecycle_test

import (
	"context"
	"regexp"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/deps"
)

func TestLogTellsTheStoryOnce(t *testing.T) {
	withHarness(t, func(r *harness) {
		db, upAt := notingDriver[dbClient](r, "db", 0), time.Now().Add(3900*time.Millisecond)
		db.Check = func(context.Context, *dbClient) error {
			if time.Now().Before(upAt) {
				return errRefused
			}
			return nil
		}
		r.build(takingTraffic(), appending(r.notingHook("a")),
			deps.Critical("db", 10*time.Second, db, deps.Backoff(10*time.Millisecond, 10*time.Millisecond)))
		r.startAndStop()

		want := []string{
			`INFO msg="start plan" critical="db \(10s\)"`,
			`ERROR msg="dependency is down" dependency=db .*connection refused`,
			`INFO msg="start is waiting for a dependency" dependency=db .*connection refused`,
			`INFO msg="dependency is up" dependency=db`,
			`INFO msg="service is ready" after=3.9\d*s`,
			`INFO msg="draining: readiness fails.* delay=5s`,
			`INFO msg="finishing requests and consumers"`,
			`INFO msg="requests and consumers are finished"`,
			`INFO msg="stopping: running OnStop hooks"`,
			`INFO msg="stopping: closing dependencies"`,
			`INFO msg="dependency is stopped" dependency=db`,
			`INFO msg="service has stopped" after=5s`,
		}
		got := r.log.all()
		if len(got) != len(want) {
			r.Fatalf("got %d lines, want %d:\n%v", len(got), len(want), &r.log)
		}
		for i, pattern := range want {
			if !regexp.MustCompile("(?i)" + pattern).MatchString(got[i]) {
				r.Errorf("got  %s\nwant %s", got[i], pattern)
			}
		}
	})
}

func warmCache()                     { time.Sleep(8 * time.Second) }
func openFile(context.Context) error { time.Sleep(time.Second - 1); return nil }
func syncFile(context.Context) error { return nil }

func TestSlowHookIsNamedOnceAndThenReportsProgress(t *testing.T) {
	withHarness(t, func(r *harness) {
		r.build(appending(fx.Hook{OnStart: openFile}, fx.StartHook(warmCache)))
		r.startAndStop()
		r.log.wantCount(r.T, 1, "WARN", "undeclared dependency", "lifecycle_test.warmCache (harness_test.go:")
		r.log.wantCount(r.T, 2, "start is waiting for a hook", "warmCache")
		r.log.wantCount(r.T, 0, "openFile")
	})
}

func TestFxLogKeepsHookNames(t *testing.T) {
	withHarness(t, func(r *harness) {
		var fxLog journal
		r.build(fx.WithLogger(func() fxevent.Logger { return &fxevent.ConsoleLogger{W: &fxLog} }),
			appending(fx.Hook{OnStart: openFile, OnStop: syncFile}, fx.StartHook(warmCache)))
		r.startAndStop()
		for _, name := range []string{"openFile", "warmCache", "syncFile"} {
			fxLog.wantCount(r.T, 1, "lifecycle_test."+name+"() executing")
		}
	})
}
