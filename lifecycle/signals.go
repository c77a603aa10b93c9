package lifecycle

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// handOverTime is how long main is given to listen for signals after the start,
// and to act on one.
const handOverTime = time.Second

// signals fills the gaps in fx's handling of SIGTERM and SIGINT: fx listens
// only after the start, and only for the first.
//
// A signal that is listened for does not end the process, and a main that never
// asks fx for signals may count on that. So signals does not listen from shortly
// after the start until the drain.
type signals struct {
	orchestrator *orchestrator
	received     chan os.Signal // It is nil where signals cannot be had.
	started      chan struct{}  // It is closed at the end of a start that succeeds.
	draining     chan struct{}  // It is closed when the stop begins.
	stopSignal   os.Signal      // It is what fx says began the stop, and is set before draining closes.
	hurry        chan struct{}  // It is closed by a second Ctrl-C.
	stop         context.CancelFunc
}

func listenForSignals(o *orchestrator) *signals {
	ctx, stop := context.WithCancel(context.Background())
	s := &signals{orchestrator: o, stop: stop, hurry: make(chan struct{}), draining: make(chan struct{}), started: make(chan struct{})}
	// signal.Notify crashes in a testing/synctest bubble, the one place where
	// the clock has no monotonic reading.
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // == sees that reading, and Equal does not.
		return s
	}
	s.received = make(chan os.Signal, 2)
	s.listen()
	go func() {
		defer signal.Stop(s.received)
		s.awaitSecondInterrupt(ctx, s.awaitFirst(ctx))
	}()
	return s
}

func (s *signals) listen() { signal.Notify(s.received, os.Interrupt, syscall.SIGTERM) }

// awaitFirst returns the signal that ended the start or began the stop. It returns
// nil if main has kept that signal to itself, or ctx has ended.
func (s *signals) awaitFirst(ctx context.Context) os.Signal {
	var handOver <-chan time.Time
	for started := s.started; ; {
		select {
		case <-started:
			started, handOver = nil, time.After(handOverTime)
		case <-handOver:
			if isClosed(s.draining) {
				continue
			}
			if signal.Stop(s.received); len(s.received) > 0 {
				continue
			}
			if !s.listenFromDrain(ctx) {
				return nil
			}
			return s.stopSignal
		case sig := <-s.received:
			o := s.orchestrator
			o.log().Info("received a signal", "signal", sig.String())
			if !o.interruptStart(canceledError("a signal ("+sig.String()+") arrived"), o.stopDeadline(context.Background(), 0)) {
				s.passOn(ctx, sig)
			}
			return sig
		case <-ctx.Done():
			return nil
		}
	}
}

// awaitSecondInterrupt lets a person at a terminal hurry the stop. A SIGTERM never
// does, because some container runtimes send two for one deletion.
func (s *signals) awaitSecondInterrupt(ctx context.Context, first os.Signal) {
	// A signal that main kept to itself is taken to have been the first Ctrl-C.
	for interrupted := first != syscall.SIGTERM; ; {
		select {
		case sig := <-s.received:
			if sig == os.Interrupt && interrupted {
				close(s.hurry)
				return
			}
			interrupted = interrupted || sig == os.Interrupt
			s.orchestrator.log().Info("received a signal, and the stop goes on", "signal", sig.String())
		case <-ctx.Done():
			return
		}
	}
}

// passOn delivers a signal that came before main could listen: through fx or,
// if no drain follows, as if it had never been caught.
func (s *signals) passOn(ctx context.Context, sig os.Signal) {
	s.orchestrator.shutDown()
	select {
	case <-s.draining:
	case <-time.After(handOverTime):
		signal.Stop(s.received)
		if self, err := os.FindProcess(os.Getpid()); err == nil {
			_ = self.Signal(sig) // Windows cannot do this, and needs another Ctrl-C.
		}
	}
	s.listenFromDrain(ctx)
}

func (s *signals) listenFromDrain(ctx context.Context) bool {
	select {
	case <-s.draining:
		s.listen()
		return true
	case <-ctx.Done():
		return false
	}
}

// beginDrain is called once. A signal can hurry only a stop that has a delay.
func (s *signals) beginDrain(delay time.Duration) {
	if delay > 0 && s.received != nil {
		s.stopSignal = s.orchestrator.app.StopSignal()
	}
	close(s.draining)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
