//go:build long

package statuspage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
)

var errRefused = errors.New("dial tcp 10.0.3.17:6379: connect: connection refused")

// shop is a service with a critical and an optional dependency, and its page in a browser.
type shop struct {
	browser
	*service
	redis, events server
	handles       struct {
		fx.In
		Redis  *deps.Handle[*server] `name:"redis"`
		Events *deps.Handle[*server] `name:"events"`
	}
}

func openShop(t *testing.T, redisOptions ...deps.Option) *shop {
	t.Helper()
	s := &shop{browser: newBrowser(t)}
	s.service = newService(t, critical("redis", &s.redis, redisOptions...), optional("events", &s.events), fx.Populate(&s.handles))
	must(t, s.Start(t.Context()))
	s.open(s.url(t))
	s.see("h1", "Healthy")
	return s
}

func TestACriticalOutageIsPlainlyWorse(t *testing.T) {
	t.Parallel()
	s := openShop(t, deps.Impact("Orders cannot be placed."))
	wantTitle := func(verdict string) { s.await(fmt.Sprintf("document.title === %q", verdict+" · orders · "+replica)) }
	const colour = `getComputedStyle(document.querySelector("header")).backgroundColor`

	s.events.fail(errRefused)
	s.see("header", "▲ Degraded", "events (optional) has been down for", "UTC", "Impact: The features that use it fail", "What to do: Repair the cause")
	call(s.ctx, s.handles.Events)
	s.see("header", "Every call to it fails now. Failed in the last minute: 1.")
	wantTitle("▲ Degraded")
	degraded := eval[string](s.browser, colour)

	s.events.fail(nil)
	s.redis.fail(errRefused)
	s.see("header", "✕ Critical outage", "Impact: Orders cannot be placed.", "Do not restart", "events recovered at", "UTC. It was down for")
	wantTitle("✕ Critical outage")
	s.want(fmt.Sprintf("%s !== %q", colour, degraded))
	s.see("#changes", "UTC ✓ up events dependency, was down for")
	s.see("#changes", "✕ down redis", "▲ down events")

	s.events.fail(errRefused)
	s.see("header", "events (optional) has been down")
	s.see("header li", "redis (critical)")
	wantTitle("✕ Critical outage")
	s.lookEverywhere("outage")
}

func TestADependencyThatIsSwitchedOffIsNamed(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.events.fail(errRefused)
	s.see("h1", "Degraded")
	must(t, s.registry.Switch("events", false))
	s.see("header", "✓ Healthy", "events has been off since", "The features that use it fail or fall back")
	s.lookEverywhere("off")

	s.events.fail(nil)
	must(t, s.registry.Switch("events", true))
	s.see("#dependencies tbody:last-of-type", "✓ up events")
	s.lacks("header", "has been off")
}

func TestAHangUnderTrafficAndARecoveryWithout(t *testing.T) {
	t.Parallel()
	// Down is far off, so that the page is seen while the dependency still counts as up.
	s := openShop(t, deps.DownAfter(1000), deps.AttemptTimeout(time.Second), deps.Breaker(breaker.Config{Timeout: -1, OpenFor: time.Second}))
	s.redis.fail(errHangs)
	ctx, stopTraffic := context.WithCancel(s.ctx)
	defer stopTraffic()
	var traffic sync.WaitGroup
	traffic.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			_ = s.handles.Redis.Do(s.ctx, func(context.Context, *server) error { return os.ErrDeadlineExceeded })
		}
	})
	s.see("header", "✕ Critical outage", "its circuit", "Checks are timing out.")
	s.lacks("main", "checks pass")

	stopTraffic()
	traffic.Wait()
	s.redis.fail(nil)
	s.see("header", "✓ Recovered", "closes with the next call")
	s.lacks("#dependencies", "timeout", "timed out")
	s.look("recovered")
	call(s.ctx, s.handles.Redis)
	s.see("h1", "✓ Healthy")
}

func TestChecksThatNeverFailedShowNoRecovery(t *testing.T) {
	t.Parallel()
	s := openShop(t, deps.Breaker(breaker.Config{OpenFor: time.Millisecond}))
	for s.handles.Redis.Status().Breaker == breaker.Closed {
		_ = s.handles.Redis.Do(s.ctx, func(context.Context, *server) error { return errors.New("disk full") })
	}
	s.see("#dependencies", "circuit half-open", "disk full", "The last call that failed, at")
	s.lacks("h1", "Recovered", "Healthy")
}

func newSlowCatalog() *prices { time.Sleep(2 * time.Second); return new(prices) }

func TestTheTimelineNamesASlowConstructor(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	s := newService(t, critical("redis", new(server)), fx.Provide(newSlowCatalog), fx.Invoke(func(*prices) {}))
	must(t, s.Start(t.Context()))
	b.open(s.url(t))
	b.see("#start .held", "constructor statuspage.newSlowCatalog", "held readiness")
	b.want(`/ready at [\d.]+[sm]\b/.test(document.querySelector(".axis").textContent)`)
}

// flagService is a provider that a test can break.
type flagService struct {
	openfeature.FeatureProvider
	server
}

func unreachable[T any](f *flagService, live openfeature.GenericResolutionDetail[T]) openfeature.GenericResolutionDetail[T] {
	if err := f.answer(context.Background()); err != nil {
		live.Reason, live.ResolutionError = openfeature.ErrorReason, openfeature.NewProviderNotReadyResolutionError(err.Error())
	}
	return live
}

func (f *flagService) BooleanEvaluation(ctx context.Context, key string, value bool, c openfeature.FlattenedContext) openfeature.BoolResolutionDetail {
	return unreachable(f, f.FeatureProvider.BooleanEvaluation(ctx, key, value, c))
}

func (f *flagService) IntEvaluation(ctx context.Context, key string, value int64, c openfeature.FlattenedContext) openfeature.IntResolutionDetail {
	return unreachable(f, f.FeatureProvider.IntEvaluation(ctx, key, value, c))
}

func (f *flagService) StringEvaluation(ctx context.Context, key, value string, c openfeature.FlattenedContext) openfeature.StringResolutionDetail {
	return unreachable(f, f.FeatureProvider.StringEvaluation(ctx, key, value, c))
}

func TestFlagsShowTheValueInUseWithoutTraffic(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	always := func(value any) memprovider.InMemoryFlag {
		return memprovider.InMemoryFlag{State: memprovider.Enabled, DefaultVariant: "v", Variants: map[string]any{"v": value}}
	}
	live := &flagService{FeatureProvider: memprovider.NewInMemoryProvider(map[string]memprovider.InMemoryFlag{
		"max-quantity": always(int64(10)), "gift-wrap": always(true), "partner-token": always("hunter2"), "new-checkout": always(false),
	})}
	var client *openfeature.Client
	var provider *flags.Provider
	s := newService(t, fx.Populate(&client, &provider), flags.Module(flags.Config{
		Pins: []byte(pins), Domain: t.Name(), Timeout: -1,
		Provider: func(context.Context) (openfeature.FeatureProvider, error) { return live, nil },
	}))
	must(t, errors.Join(s.Start(t.Context()), provider.Wait(b.ctx)))
	user := openfeature.NewEvaluationContext("ann@example.com", nil)
	client.Int(b.ctx, "max-quantity", 1, user)
	client.Boolean(b.ctx, "gift-wrap", false, user)
	client.String(b.ctx, "partner-token", "", user)
	b.open(s.url(t))
	b.see("#flags", "max-quantity 10 flag service answered", "gift-wrap true flag service", "partner-token hidden:", "new-checkout not evaluated yet")

	live.fail(errRefused)
	b.see("#flags", "max-quantity 10 ▲ fallback to last answer answered", "gift-wrap true ▲ fallback")
	client.Boolean(b.ctx, "new-checkout", false, user)
	client.Int(b.ctx, "retries", 3, user)
	b.see("#flags", "new-checkout true ▲ fallback to pin", "retries 3 ▲ fallback to default in the code")
	b.lacks("main", "hunter2", "ann@")
	b.lookEverywhere("flags")

	live.fail(nil)
	b.see("#flags", "max-quantity 10 flag service", "new-checkout unknown until it is evaluated again")
}
