package drill

import (
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/internal/caller"
)

// maxLogBytes bounds a scenario's log.
const maxLogBytes = 64 << 10

// logBuffer keeps the library's log until it is known whether the scenario has failed.
type logBuffer struct {
	mu      sync.Mutex
	text    strings.Builder
	dropped int
}

func (j *logBuffer) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.text.Len()+len(line) > maxLogBytes {
		j.dropped++
		return len(line), nil
	}
	return j.text.Write(line)
}

func (j *logBuffer) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.dropped > 0 {
		return fmt.Sprintf("%sand %d more lines", j.text.String(), j.dropped)
	}
	return strings.TrimSpace(j.text.String())
}

// shorten drops the date, and the stacks of a driver's panics, which are the drill's.
func shorten(_ []string, attr slog.Attr) slog.Attr {
	switch {
	case attr.Key == "stack":
		return slog.Attr{}
	case attr.Key == slog.TimeKey && attr.Value.Kind() == slog.KindTime:
		return slog.String(attr.Key, attr.Value.Time().Format("15:04:05.000"))
	}
	return attr
}

// buildLog is fx's logger. It keeps the invoke that failed fx.New with an error of
// its own, which fx leaves unnamed. A constructor's error has its name and line.
type buildLog struct {
	constructorFailed atomic.Bool
	failedInvoke      atomic.Pointer[string]
}

func (b *buildLog) LogEvent(event fxevent.Event) {
	switch e := event.(type) {
	case *fxevent.Run:
		b.constructorFailed.Store(e.Err != nil)
	case *fxevent.Invoked:
		lines := strings.Split(e.Trace, "\n") // The trace has a function, and then its file:line.
		if e.Err == nil || b.constructorFailed.Load() || len(lines) < 2 {
			return
		}
		line := strings.TrimSpace(lines[1])
		if file := line[:max(strings.LastIndexByte(line, ':'), 0)]; !caller.InLibrary(runtime.Frame{Function: lines[0], File: file}) {
			invoke := place(strings.TrimSuffix(e.FunctionName, "()"), line)
			b.failedInvoke.Store(&invoke)
		}
	}
}
