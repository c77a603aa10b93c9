package watch

import (
	"context"
	"log/slog"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/bounded"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

// logChange is called with d.mu held, which keeps the lines in order.
func (d *Dependency) logChange(old, now Status) {
	d.registry.recorder.Note(status.OfDependency, d.Name, now.State.String(), textOf(now.Err))
	level, message := slog.LevelInfo, "dependency is "+now.State.String()
	attrs := d.attrs()
	switch now.State {
	case Up:
		attrs = append(attrs, slog.Duration("after", now.Since.Sub(old.Since).Round(time.Millisecond)))
	case Down:
		level = slog.LevelWarn
		if d.Critical || now.Misconfigured {
			level = slog.LevelError
		}
		if now.Misconfigured {
			message = "dependency is misconfigured"
		}
		if d.FailsReadiness {
			attrs = append(attrs, slog.Bool("fails_readiness", true))
		}
		attrs = append(attrs, slog.String("declared", d.Declared))
	case Stopped:
		if now.Err != nil {
			level, message = slog.LevelWarn, "dependency did not close cleanly"
		}
	}
	d.mu.awaitLog = d.post(level, message, now.Err, attrs...)
}

// logWarning is called with d.mu held.
func (d *Dependency) logWarning(warning error) {
	level, message, to := slog.LevelWarn, "dependency has a warning", "raised"
	if warning == nil {
		level, message, to = slog.LevelInfo, "dependency's warning is over", "cleared"
	}
	d.registry.recorder.Note(status.OfWarning, d.Name, to, textOf(warning))
	d.mu.awaitLog = d.post(level, message, warning, d.attrs()...)
}

func (d *Dependency) attrs() []slog.Attr {
	return []slog.Attr{slog.String("dependency", d.Name), slog.String("class", d.Class())}
}

func (d *Dependency) log(level slog.Level, message string, cause error, attrs ...slog.Attr) {
	d.post(level, message, cause, attrs...)()
}

// post queues a line without calling the log's handler, and returns the function
// that waits for the line to be written.
func (d *Dependency) post(level slog.Level, message string, cause error, attrs ...slog.Attr) (await func()) {
	if cause != nil {
		attrs = append(attrs, slog.String("error", textOf(cause)))
	}
	if panicked, ok := errs.As[*bounded.PanicError](cause); ok {
		attrs = append(attrs, slog.String("stack", string(panicked.Stack)))
	}
	record := slog.NewRecord(time.Now(), level, message, 0)
	record.AddAttrs(attrs...)
	return d.registry.logQueue.Post(context.Background(), d.registry.usersLogger().Handler(), record)
}

// Warn logs a warning about the dependency.
func (d *Dependency) Warn(message string, cause error) {
	d.log(slog.LevelWarn, message, cause, d.attrs()...)
}

// logCircuit leaves out failed trials, which would be a line for each retry.
func (d *Dependency) logCircuit(from, to breaker.State, cause error) {
	switch {
	case from == breaker.Closed:
		d.Warn("circuit is open: too many calls failed", cause)
		d.registry.recorder.Note(status.OfCircuit, d.Name, to.String(), textOf(cause))
	case to == breaker.Closed:
		d.log(slog.LevelInfo, "circuit is closed", nil, d.attrs()...)
		d.registry.recorder.Note(status.OfCircuit, d.Name, to.String(), "")
	}
}

// textOf is an error as logs and pages may show it.
func textOf(err error) string {
	if err == nil {
		return ""
	}
	return redact.Text(err.Error())
}
