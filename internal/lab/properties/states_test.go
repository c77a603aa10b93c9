package properties

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
)

var (
	legalMoves = map[deps.State][]deps.State{
		deps.Connecting: {deps.Up, deps.Down, deps.Off, deps.Stopped},
		deps.Up:         {deps.Down, deps.Off, deps.Stopped},
		deps.Down:       {deps.Up, deps.Off, deps.Stopped},
		deps.Off:        {deps.Connecting, deps.Stopped},
	}
	legalCircuitMoves = map[breaker.State][]breaker.State{
		breaker.Closed:   {breaker.Open},
		breaker.Open:     {breaker.HalfOpen},
		breaker.HalfOpen: {breaker.Closed, breaker.Open},
	}
)

// onChange judges each transition. It runs in the instant of the change.
func (w *world) onChange(now deps.Status) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.named[now.Name]
	from, to := s.reported.State, now.State
	s.reported = now
	w.note("%s: %v to %v, circuit %v, %v", s.Name, from, to, now.Breaker, now.Err)
	w.want(!strings.Contains(fmt.Sprint(now.Err, now.Warning), secret), "the status of %s holds the secret", s.Name)
	w.want(now.Warning == nil || to == deps.Up, "%s is %v, with a warning", s.Name, to)
	if from == to {
		return
	}
	w.want(slices.Contains(legalMoves[from], to), "%s goes from %v to %v", s.Name, from, to)
	w.reach(move(from, to))

	if from == deps.Up {
		s.ups[len(s.ups)-1].until = now.Since
	}
	switch to {
	case deps.Up:
		w.want(s.lastPass.Equal(now.Since) || s.lastReply.Equal(now.Since), "%s is Up, but no check or call has just succeeded", s.Name)
		s.ups = append(s.ups, period{from: now.Since})
		if s.firstUp.IsZero() {
			s.firstUp = now.Since
		}
	case deps.Down:
		w.want(s.everFaulty, "%s is Down, and has had no fault", s.Name)
		w.want(now.Err != nil, "%s is Down without a cause", s.Name)
		atCap := now.Err != nil && strings.Contains(now.Err.Error(), "abandoned attempts")
		w.want(from != deps.Up || atCap || s.failedChecks >= s.DownAfter || s.switchedAt.Equal(now.Since),
			"%s is Down after %d failed checks", s.Name, s.failedChecks)
	case deps.Off:
		w.want(s.Off || s.switchedAt.Equal(now.Since), "%s is Off, and was not switched", s.Name)
	case deps.Stopped:
		w.noteClosing(now.Since)
		w.want(w.ending(), "%s is Stopped while the service runs", s.Name)
	}
}

func move(from, to interface{ String() string }) string { return from.String() + " to " + to.String() }

func (s *server) onCircuit(from, to breaker.State) {
	s.locked(func() {
		s.want(slices.Contains(legalCircuitMoves[from], to), "the circuit of %s goes from %v to %v", s.Name, from, to)
		s.reach("circuit " + move(from, to))
	})
}

// wantState judges a dependency when nothing is in motion.
func (s *server) wantState(now deps.Status) {
	s.want(now.State == s.reported.State || s.Off, "%s is %v, and subscribers last heard %v", s.Name, now.State, s.reported.State)
	if s.ending() {
		return
	}
	s.want(s.on == (now.State != deps.Off), "%s is %v, and its switch is on: %v", s.Name, now.State, s.on)
	if now.State == deps.Down && !s.logged && !s.log.blocked() {
		s.logged = true
		s.want(slices.ContainsFunc(strings.Split(s.log.String(), "\n"), func(line string) bool {
			return strings.Contains(line, "dependency="+s.Name) && strings.Contains(line, "error=") && strings.Contains(line, "declared=")
		}), "%s is Down, and the log does not say why", s.Name)
	}
	if !s.serving() || !s.on {
		return
	}

	steady := time.Since(latest(s.faultSince, s.switchedAt, s.startEnded))
	round := 3*s.Attempt + s.MaxBackoff + 100*ms // Recover, Dial, Check and the wait
	if s.fault.Kind == none && steady > longestDelay+2*round && s.mayConnect(now, longestDelay+2*round) {
		s.want(now.State == deps.Up, "%s has been healthy for %v, and is %v", s.Name, steady, now.State)
		s.reachIf(s.everFaulty, "Up in time after a fault")
	}
	// A check that was under way may pass, and the next be overruled by the last reply.
	if notice := time.Duration(s.DownAfter+2)*(max(s.CheckEvery*11/10, s.MaxBackoff)+s.Attempt) + logLag; s.fault.neverPasses(s.Attempt) && min(steady, time.Since(s.lastReply)) > notice {
		s.want(now.State != deps.Up, "%s has failed for %v, and is Up", s.Name, steady)
		s.reach("not Up after a long fault")
	}
}

// mayConnect reports whether nothing but its server has been in a dependency's way for that long.
func (s *server) mayConnect(now deps.Status, length time.Duration) bool {
	if s.CloseFault.Kind == stuck && len(s.clients) >= 16 { // no more are opened until one has closed
		return false
	}
	return now.State != deps.Connecting || !slices.ContainsFunc(s.After, func(i int) bool {
		before := s.servers[i].reported
		return (before.State != deps.Up && before.State != deps.Off) || time.Since(before.Since) < length
	})
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
