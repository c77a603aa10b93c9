package deps_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

func TestLogs(t *testing.T) {
	bubble(t, "each change once, and no line for a retry", func(t *testing.T) {
		var f fake
		f.close.set(fail(errors.New("broken pipe")))
		a, _ := optionalHandle(t, f.dialling())
		for range 2 {
			f.check.set(fail(errRefused))
			pass(10 * time.Minute)
			f.check.set(succeed)
			pass(time.Minute)
		}
		a.wantLogged(3, "level=INFO", "dependency is up")
		a.wantLogged(2, "level=WARN", "dependency is down", "connection refused", "declared=")
		a.wantLogged(2, "level=WARN", "broken pipe")
		a.wantLogged(2, "level=WARN", "has a warning", "checks are failing")
		a.wantLogged(9, "dependency=events")
	})
	bubble(t, "a circuit that stays open is one line", func(t *testing.T) {
		a, h := optionalHandle(t, new(fake).dialling())
		for range 100 {
			_ = h.Do(t.Context(), returning(errRefused))
			pass(time.Second)
		}
		pass(5 * time.Second)
		noError(t, h.Do(t.Context(), returning(nil)))
		a.wantLogged(1, "circuit is open", "connection refused")
		a.wantLogged(1, "circuit is closed")
	})
	bubble(t, "the plan, and what start waits for", func(t *testing.T) {
		var db fake
		db.open.set(fail(errRefused))
		a := build(t, deps.Critical("db", 7*time.Second, db.dialling()), deps.Optional("events", new(fake).dialling(), deps.Named(), deps.After("db")))
		wantError(t, a.start())
		a.wantLogged(1, "start plan", "db (7s)", "events after db")
		a.wantLogged(2, "start is waiting", "dependency=db", "connection refused")
	})
	bubble(t, "misconfigured", func(t *testing.T) {
		var f fake
		f.open.set(fail(fmt.Errorf("dial: %w", deps.Misconfigured(errRefused))))
		a, h := optionalHandle(t, f.dialling(), deps.Severity("team-b"))
		pass(time.Hour)
		a.wantLogged(1, "level=ERROR", "misconfigured")
		equal(t, "marked", h.Status().Misconfigured, true)
		equal(t, "severity", h.Status().Severity, "team-b")
		f.open.set(succeed)
		pass(time.Minute)
		equal(t, "marked", h.Status().Misconfigured, false)
		noError(t, deps.Misconfigured(nil))
	})
}

func TestNoSecrets(t *testing.T) {
	leak := errors.New("postgres://app:hunter2@db:5432/orders is unreachable")
	masked := func(t *testing.T, a *app, err error) {
		t.Helper()
		wantError(t, err, "db:5432")
		equal(t, "secret in "+err.Error(), strings.Contains(err.Error(), "hunter2"), false)
		a.wantLogged(0, "hunter2")
	}
	for name, b := range map[string]behaviour{
		"error": fail(leak), "misconfigured": fail(deps.Misconfigured(leak)), "panic": func(context.Context) error { panic(leak) },
	} {
		for where, driver := range map[string]func(*fake) deps.Driver[*conn]{"New": (*fake).building, "Dial": (*fake).dialling} {
			bubble(t, name+" in "+where, func(t *testing.T) {
				var f fake
				f.open.set(b)
				a := build(t, deps.Critical("db", 4*time.Second, driver(&f)))
				masked(t, a, a.start())
			})
		}
		bubble(t, name+" in Check, Recover and Close", func(t *testing.T) {
			var f fake
			a := started(t, deps.Critical("db", time.Second, f.recovering()))
			f.check.set(fail(errRefused))
			f.recover.set(b)
			pass(time.Minute)
			masked(t, a, a.status("db").Err)
			f.check.set(b)
			f.close.set(b)
			pass(time.Minute)
			masked(t, a, a.status("db").Err)
			masked(t, a, a.stop())
		})
	}
	bubble(t, "calls", func(t *testing.T) {
		a, h := optionalHandle(t, new(fake).dialling(), deps.Breaker(breaker.Config{Failures: 1}))
		equal(t, "the caller's error", h.Do(t.Context(), returning(leak)), leak)
		a.wantLogged(1, "db:5432")
		a.wantLogged(0, "hunter2")
	})
}
