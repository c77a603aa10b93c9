package properties

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/lifecycle"
)

const (
	pinned = "pinned"
	stale  = "the call site's default"
)

// An answer is what the flag service says to one evaluation.
type answer struct {
	Fault  faultKind
	Reason openfeature.Reason
	Value  string
}

type answerKey struct{}

// flagService takes each answer from the caller's context, and so has no state to race on.
type flagService struct {
	openfeature.NoopProvider
	asked atomic.Int32
}

func (f *flagService) StringEvaluation(ctx context.Context, _, fallback string, _ openfeature.FlattenedContext) openfeature.StringResolutionDetail {
	a, ours := ctx.Value(answerKey{}).(answer)
	if !ours {
		return f.NoopProvider.StringEvaluation(ctx, "", fallback, nil)
	}
	detail := openfeature.StringResolutionDetail{Value: fallback}
	if err := (fault{Kind: a.Fault}).act(ctx, nil); err != nil {
		detail.Reason, detail.ResolutionError = openfeature.ErrorReason, openfeature.NewGeneralResolutionError(err.Error())
		return detail
	}
	f.asked.Add(1)
	if detail.Reason = a.Reason; a.Reason != openfeature.DisabledReason {
		detail.Value = a.Value
	}
	return detail
}

// TestFlags holds each evaluation to the provider's answer, else the last one, else
// the pin, from fx.New until after the stop. It runs on the real clock, since
// OpenFeature's global API cannot pass from one bubble to the next.
func TestFlags(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	n := askedSchedules()
	askForSchedules(max(n/10, 1))
	defer askForSchedules(n)

	sources := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		defer openfeature.Shutdown()
		app := newFlagsApp(t, drawOutage(t, refuses, hangs, panics))
		fallback, everFaulty := pinned, false
		for _, phase := range []func(){func() {}, func() { app.start(t) }, func() { app.stop(t) }} {
			phase()
			for range rapid.IntRange(4, 20).Draw(t, "evaluations") {
				if chance(t, "switch", 16) {
					app.flip(t)
				}
				a := answer{
					Fault:  drawOutage(t, refuses, panics),
					Reason: oneOf(t, "reason", openfeature.StaticReason, openfeature.TargetingMatchReason, openfeature.DisabledReason),
					Value:  oneOf(t, "value", "red", "green", "blue"),
				}
				got, answered := app.evaluate(a)
				if everFaulty = everFaulty || a.Fault != none; app.connected() && !everFaulty && !answered {
					t.Fatal("a healthy provider was not asked")
				}
				want, source := fallback, "the last answer"
				switch {
				case !answered && fallback == pinned:
					source = "the pin"
				case !answered:
				case a.Reason == openfeature.DisabledReason: // a kill switch, which must hold through an outage
					want, fallback, source = stale, stale, "the provider"
				default:
					want, fallback, source = a.Value, a.Value, "the provider"
				}
				if got != want {
					t.Fatalf("got %q for %+v, want %q from %s", got, a, want, source)
				}
				sources[source]++
			}
		}
	})
	t.Logf("evaluations by source: %v", sources)
	if n >= fullSchedules && len(sources) != 3 {
		t.Error("the schedules do not reach every source")
	}
}

func drawOutage(t *rapid.T, kinds ...faultKind) faultKind {
	if chance(t, "outage", 4) {
		return oneOf(t, "fault", kinds...)
	}
	return none
}

type flagsApp struct {
	*fx.App
	service  flagService
	client   *openfeature.Client
	provider *flags.Provider
	registry *deps.Registry
	boots    bool
	running  bool
	off      bool
}

func newFlagsApp(t *rapid.T, atBoot faultKind) *flagsApp {
	a := &flagsApp{boots: atBoot == none}
	a.App = fx.New(fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{}),
		flags.Module(flags.Config{
			Pins:    []byte(`{"version": 1, "flags": {"colour": {"value": "` + pinned + `"}}}`),
			Timeout: time.Minute,
			Provider: func(ctx context.Context) (openfeature.FeatureProvider, error) {
				return &a.service, fault{Kind: atBoot}.act(ctx, nil)
			},
		}),
		fx.Populate(&a.client, &a.provider, &a.registry))
	must(t, a.Err())
	t.Cleanup(func() { a.stop(t) })
	return a
}

func (a *flagsApp) start(t *rapid.T) {
	must(t, a.Start(context.Background()))
	a.running = true
	a.settle(t)
}

func (a *flagsApp) stop(t *rapid.T) {
	a.running = false
	must(t, a.Stop(context.Background()))
}

func (a *flagsApp) flip(t *rapid.T) {
	a.off = !a.off
	must(t, a.registry.Switch("flags", !a.off))
	a.settle(t)
}

func (a *flagsApp) connected() bool { return a.boots && a.running && !a.off }

func (a *flagsApp) settle(t *rapid.T) {
	if a.connected() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		must(t, a.provider.Wait(ctx))
	}
}

// evaluate also reports whether the flag service got to answer.
func (a *flagsApp) evaluate(with answer) (value string, answered bool) {
	ctx := context.WithValue(context.Background(), answerKey{}, with)
	before := a.service.asked.Load()
	got, _ := a.client.StringValueDetails(ctx, "colour", stale, openfeature.EvaluationContext{})
	// What an instance says while it is being shut down is not believed.
	discarded := !a.connected() && got.FlagMetadata["readyfx.source"] != nil
	return got.Value, a.service.asked.Load() > before && !discarded
}

func must(t *rapid.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}
