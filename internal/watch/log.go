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

func (d *Dependency) logChange(old, now Status) {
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
	d.log(level, message, now.Err, attrs...)
}

func (d *Dependency) attrs() []slog.Attr {
	return []slog.Attr{slog.String("dependency", d.Name), slog.String("class", d.Class())}
}

func (d *Dependency) log(level slog.Level, message string, cause error, attrs ...slog.Attr) {
	if cause != nil {
		attrs = append(attrs, slog.String("error", textOf(cause)))
	}
	if panicked, ok := errs.As[*bounded.PanicError](cause); ok {
		attrs = append(attrs, slog.String("stack", string(panicked.Stack)))
	}
	d.registry.Log().LogAttrs(context.Background(), level, message, attrs...)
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
