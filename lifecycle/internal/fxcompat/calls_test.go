package fxcompat_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// eventLog notes which logger has been told of which kind of event.
type eventLog struct {
	name string
	seen *[]string
}

func (l eventLog) LogEvent(event fxevent.Event) {
	*l.seen = append(*l.seen, fmt.Sprintf("%s %T", l.name, event))
}

// returns counts how often each function is said to have returned.
type returns map[string]int

func (returns) Running(fxcompat.Call)         {}
func (r returns) Returned(call fxcompat.Call) { r[call.ShortName()]++ }

func newCount() int   { return 0 }
func newName() string { return "" }

func TestObservingCallsChangesNothingForLoggers(t *testing.T) {
	for name, loggerErr := range map[string]error{"all are built": nil, "one fails": errors.New("no logger")} {
		run := func(observe func(fx.Shutdowner)) (seen []string) {
			logger := func(name string, err error) fx.Option {
				return fx.WithLogger(func() (fxevent.Logger, error) { return eventLog{name, &seen}, err })
			}
			app := fx.New(logger("root", nil),
				fx.Module("earlier", logger("earlier", nil), fx.Provide(newCount)),
				fxcompat.BeforeInvokes("observer", func(s fx.Shutdowner) fxevent.Logger { observe(s); return fxevent.NopLogger }),
				fx.Module("first invoke", fx.Invoke(func() {})),
				fx.Module("later", logger("later", loggerErr), fx.Module("nested", fx.Provide(newName), fx.Invoke(func(string) {}))),
				fx.Invoke(func(lc fx.Lifecycle, _ int) { lc.Append(fx.StartStopHook(func() {}, func() {})) }))
			if err := errors.Join(app.Start(t.Context()), app.Stop(t.Context())); (err == nil) != (loggerErr == nil) {
				t.Fatalf("%s: the application returned %v", name, err)
			}
			return seen
		}
		calls := returns{}
		want := run(func(fx.Shutdowner) {})
		if got := run(func(s fx.Shutdowner) { fxcompat.AppOf(s).ObserveCalls(calls) }); !slices.Equal(got, want) {
			t.Errorf("%s: the loggers saw\n%q\nand without an observer\n%q", name, got, want)
		}
		if loggerErr == nil && (calls["fxcompat_test.newCount"] != 1 || calls["fxcompat_test.newName"] != 1) {
			t.Errorf("%s: each constructor should have returned once: %v", name, calls)
		}
	}
}
