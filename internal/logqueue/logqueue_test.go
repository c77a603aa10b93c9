package logqueue

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pipe blocks each write until open is closed.
type pipe struct {
	open  chan struct{}
	lines []string
}

func (p *pipe) Write(line []byte) (int, error) {
	<-p.open
	p.lines = append(p.lines, string(line))
	return len(line), nil
}

func TestLineIsWrittenBeforeItsCallReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &pipe{open: make(chan struct{})}
		close(out.open)
		new(Queue).Logger(slog.New(slog.NewTextHandler(out, nil))).With("a", 1).WithGroup("g").Info("last words", "b", 2)
		if len(out.lines) != 1 || !strings.Contains(out.lines[0], `msg="last words" a=1 g.b=2`) {
			t.Errorf("got %q", out.lines)
		}
	})
}

func TestBlockedHandlerCostsOneWaitAndLosesNoLineInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &pipe{open: make(chan struct{})}
		log := new(Queue).Logger(slog.New(slog.NewTextHandler(out, nil)))
		began := time.Now()
		for i := range maxQueued + 11 {
			log.Info("line", "n", i)
		}
		if took := time.Since(began); took != patience {
			t.Errorf("logging took %v, want %v", took, patience)
		}
		close(out.open)
		synctest.Wait()
		for i, line := range out.lines[:maxQueued+1] {
			if !strings.HasSuffix(line, fmt.Sprintf("n=%d\n", i)) {
				t.Fatalf("line %d is %q", i, line)
			}
		}
		if last := out.lines[len(out.lines)-1]; !strings.Contains(last, "dropped\" lines=10") {
			t.Errorf("the last line is %q", last)
		}
	})
}
