package properties

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

func (w *world) judgeStart() {
	w.wantNoIdleWait()
	for _, s := range w.servers {
		if s.Critical && !s.Off {
			s.wantStartedInTurn()
		}
	}
	for n, h := range w.hooks {
		for _, s := range w.servers {
			// A Provided client waits for hooks, so they cannot all wait for it.
			if s.Critical && !s.Off && h.owner == nil && !h.began.IsZero() && !s.anyInChain(w.Deps, depPlan.provided) {
				w.want(!s.firstUp.IsZero() && !h.began.Before(s.firstUp), "hook %d starts before %s is Up", n, s.Name)
			}
		}
		w.want(!w.served() || h.StopOnly || !h.started.IsZero(), "the start succeeds without hook %d", n)
	}
	if w.served() {
		w.want(w.interrupted.IsZero(), "an interrupted start succeeds")
		w.reachIf(slices.ContainsFunc(w.servers, func(s *server) bool { return !s.Critical && s.Fault.Kind == stuck }), "a start despite a stuck optional one")
	} else {
		w.wantExplainedFailure()
	}
}

// wantNoIdleWait holds each step of the start to the instant in which a critical
// dependency or a hook got done. A wait for an optional one would end in another.
func (w *world) wantNoIdleWait() {
	done := []time.Time{w.began}
	for _, h := range w.hooks {
		done = append(done, h.started)
	}
	for _, s := range w.servers {
		if s.Critical {
			for _, up := range s.ups {
				done = append(done, up.from)
			}
		}
	}
	wantPrompt := func(at time.Time, what string) {
		w.want(at.IsZero() || slices.ContainsFunc(done, func(cause time.Time) bool { return w.follows(at, cause) }), "%s at %v, when nothing that it may wait for got done", what, at.Sub(w.began))
	}
	wantPrompt(w.built, "fx.New returns")
	for n, h := range w.hooks {
		wantPrompt(h.began, fmt.Sprint("hook ", n, " starts"))
	}
	for _, s := range w.servers {
		if s.Critical {
			wantPrompt(s.firstTry, s.Name+" is first tried")
		}
	}
	if w.served() {
		wantPrompt(w.startEnded, "Start returns")
	}
}

func (s *server) wantStartedInTurn() {
	if !s.served() {
		return
	}
	s.want(!s.firstUp.IsZero() && !s.firstUp.After(s.startEnded), "the start succeeds without %s", s.Name)
	lag := s.log.lag(s.startEnded)
	s.want(slices.ContainsFunc(s.ups, func(up period) bool {
		return !up.from.After(s.startEnded) && (up.until.IsZero() || !up.until.Add(lag).Before(s.startEnded))
	}), "the start succeeds while %s is Down", s.Name)
	s.reachIf(len(s.ups) > 1 && s.ups[1].from.Equal(s.startEnded), "a start that waits for one to come back")
	s.want(s.firstUp.Sub(s.firstTry) <= s.Timeout, "the start waits %v for %s", s.firstUp.Sub(s.firstTry), s.Name)
	s.reachIf(s.firstUp.Sub(s.firstTry) > s.Attempt, "a critical one Up after retries")
	s.reachIf(s.Eager, "an Eager one served")
	turn := s.built
	for _, i := range s.After {
		turn = latest(turn, s.servers[i].firstUp)
	}
	s.want(s.provided() || !s.firstTry.After(turn) || s.follows(s.firstTry, turn), "%s is not started side by side with the others", s.Name)
}

// dueToFail returns when a critical dependency failed the start, if it did by then.
func (s *server) dueToFail(by time.Time) (due time.Time, failed bool) {
	if !s.Critical || s.Off || s.firstTry.IsZero() || !s.firstUp.IsZero() {
		return due, false
	}
	due = s.firstTry.Add(s.Timeout)
	if !s.misconfigured.IsZero() && s.misconfigured.Before(due) {
		due = s.misconfigured
	}
	return due, !due.After(by)
}

func (w *world) wantExplainedFailure() {
	var text string
	for line := range strings.Lines(w.startErr.Error()) {
		if !strings.Contains(line, "did not close cleanly") { // that is the rollback's
			text += line
		}
	}
	w.want(!strings.Contains(text, "optional dependency"), "an optional dependency is blamed for the start: %v", text)
	failedAt := w.startEnded
	if !w.built.IsZero() {
		failedAt = w.drained
		w.want(!w.drained.IsZero(), "a failed start is not rolled back")
		w.want(w.startEnded.Sub(w.built) < w.StartTimeout, "the start runs into fx's own timeout")
	}

	named := false
	for _, s := range w.servers {
		due, failed := s.dueToFail(failedAt)
		if failed && !w.built.IsZero() && !slices.ContainsFunc(w.Deps, depPlan.provided) { // whose hooks would be let finish
			w.want(w.follows(failedAt, due), "%s fails the start %v late", s.Name, failedAt.Sub(due))
		}
		if (failed || (s.Critical && s.FaultyNew)) && namesWithCause(text, s.Name) {
			named = true
			w.reachIf(failed && due.Equal(s.misconfigured), "a start failed by Misconfigured")
			w.reachIf(failed && !due.Equal(s.misconfigured), "a start failed by a timeout")
			w.reachIf(w.built.IsZero() && s.Eager, "fx.New failed by an Eager one")
		}
	}
	for _, s := range w.servers {
		if _, rest, found := strings.Cut(text, "went down during the start"); found && s.Critical && namesWithCause(text, s.Name) {
			named = true
			w.want(len(s.ups) > 0 && s.everFaulty, "%s is said to have gone down%s", s.Name, rest)
			w.reach("a start failed by one that went Down")
		}
	}
	switch {
	case named, !w.interrupted.IsZero():
	case w.InvokeFails:
		w.want(errors.Is(w.startErr, errInvoke), "fx.New fails with %v", text)
		w.reach("fx.New failed by an invoke")
	case errors.Is(w.startErr, context.DeadlineExceeded) && strings.Contains(text, "fx.StartTimeout"):
		w.want(failedAt.Sub(w.built) >= w.StartTimeout*3/4, "the start gives up after %v", failedAt.Sub(w.built))
		w.want(strings.Contains(text, "app_test.go:"), "the start times out, and names nothing: %v", text)
		w.reach("a start that runs out of time")
	default:
		hookFailed := slices.ContainsFunc(w.hooks, func(h *hook) bool { return h.failed })
		w.want(hookFailed && strings.Contains(text, "OnStart hook"), "the start fails without a reason: %v", text)
		w.reach("a start failed by a hook")
	}
}

// namesWithCause looks for a dependency's name, declaring line and last error.
func namesWithCause(text, name string) bool {
	_, rest, found := strings.Cut(text, fmt.Sprintf("critical dependency %q (app_test.go:", name))
	line, _, _ := strings.Cut(rest, "\n")
	return found && slices.ContainsFunc([]string{complaint, "timed out", "no answer", "have not returned", "still closing"},
		func(cause string) bool { return strings.Contains(line, cause) })
}
