package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/readyfx/readyfx/internal/terminal"
)

const progressEvery = 500 * time.Millisecond

// A progress keeps one line of a terminal up to date while slow work runs.
type progress struct {
	step atomic.Value // It holds a string.
	done chan struct{}
	wg   sync.WaitGroup
}

// newProgress returns a progress that is silent unless w is a terminal.
func newProgress(w io.Writer) *progress {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		width, _, err := term.GetSize(int(file.Fd()))
		if err != nil || width == 0 {
			width = 80
		}
		return startProgress(w, width)
	}
	return &progress{done: make(chan struct{})}
}

func startProgress(w io.Writer, width int) *progress {
	p := &progress{done: make(chan struct{})}
	p.set("working")
	p.wg.Go(func() {
		start, drawn := time.Now(), false
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				// The line is padded and cut to the width: a wrapped one could not be redrawn.
				line := fmt.Sprintf("%ds %s", int(time.Since(start).Seconds()), p.step.Load())
				fmt.Fprintf(w, "\r%-*.*s", width-1, width-1, line)
				drawn = true
			case <-p.done:
				if drawn {
					fmt.Fprintf(w, "\r%s\r", strings.Repeat(" ", width-1))
				}
				return
			}
		}
	})
	return p
}

func (p *progress) set(step string) { p.step.Store(terminal.Line(step)) }

// stop clears the line.
func (p *progress) stop() {
	close(p.done)
	p.wg.Wait()
}
