//go:build long

package providers

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// held is longer than any wait of the module's, with room for a busy machine.
// The module's unit tests have the exact times.
const held = 4 * time.Second

// flagdLeak is the one goroutine that flagd leaves. In its in-process and file
// modes, it waits for the first flags without regard to Shutdown.
const flagdLeak = "github.com/open-feature/go-sdk-contrib/providers/flagd/pkg/service/in_process.(*InProcess).waitForInitialization"

// A testCase is a service on a rig, with a caller that evaluates from before its
// start until after its stop.
type testCase struct {
	*testing.T
	rig
	service  *conformance.Service
	registry *deps.Registry

	built   atomic.Int32
	latest  atomic.Pointer[reading]
	mayLeak int // of flagdLeak
}

// A reading is one round of the caller's.
type reading struct {
	began            time.Time
	static, targeted string
	live             bool // every answer was the provider's
}

func newTestCase(t *testing.T, r rig) *testCase {
	tc := &testCase{T: t, rig: r}
	tc.latest.Store(&reading{})
	t.Cleanup(openfeature.Shutdown)
	return tc
}

// build runs fx.New, in which the provider begins to connect, and sets the caller going.
func (tc *testCase) build() {
	t, r := tc.T, tc.rig
	config := r.config
	config.Provider = func(ctx context.Context) (openfeature.FeatureProvider, error) {
		provider, err := r.config.Provider(ctx)
		if err == nil {
			tc.built.Add(1)
		}
		return provider, err
	}
	var client *openfeature.Client
	tc.service = conformance.NewService(t, flags.Module(config), fx.Populate(&client, &tc.registry))

	var caller sync.WaitGroup
	caller.Go(func() { tc.call(client) })
	t.Cleanup(caller.Wait)
	tc.next()
}

// call evaluates until the test ends, and fails it at the first wrong answer.
func (tc *testCase) call(client *openfeature.Client) {
	ctx, user := context.Background(), openfeature.NewEvaluationContext("ada", nil)
	killed := false
	for ; tc.Context().Err() == nil; time.Sleep(25 * time.Millisecond) {
		began := time.Now()
		static, staticErr := client.StringValueDetails(ctx, staticFlag, staleDefault, user)
		targeted, targetedErr := client.StringValueDetails(ctx, targetedFlag, staleDefault, user)
		checkout, checkoutErr := client.BooleanValueDetails(ctx, killedFlag, false, user)
		switch {
		case staticErr != nil, targetedErr != nil, checkoutErr != nil, static.Value == staleDefault, targeted.Value == staleDefault:
			tc.Errorf("a call site got its default: %+v, %+v, %+v", static, targeted, checkout)
		case checkout.Value == (killed || checkout.Reason == openfeature.DisabledReason):
			tc.Errorf("the killed flag must be on by its pin until it is seen disabled, then off: %+v", checkout)
		case time.Since(began) > held:
			tc.Errorf("three evaluations took %v", time.Since(began))
		default:
			killed = !checkout.Value
			live := isLive(static.FlagMetadata) && isLive(targeted.FlagMetadata) && isLive(checkout.FlagMetadata)
			tc.latest.Store(&reading{began, static.Value, targeted.Value, live})
			continue
		}
		return
	}
}

func isLive(metadata openfeature.FlagMetadata) bool { return metadata["readyfx.source"] == nil }

// next returns a reading that began after the call.
func (tc *testCase) next() *reading {
	tc.Helper()
	now := time.Now()
	conformance.Eventually(tc.T, "an evaluation", func() bool { return tc.latest.Load().began.After(now) })
	return tc.latest.Load()
}

func (tc *testCase) wantValues(want string) {
	tc.Helper()
	if got := tc.next(); got.static != want || got.targeted != want {
		tc.Errorf("the values are %q and %q, want %q", got.static, got.targeted, want)
	}
}

func (tc *testCase) await(state deps.State) {
	tc.Helper()
	conformance.Eventually(tc.T, "the status "+state.String(), func() bool { return tc.registry.Snapshot()[0].State == state })
}

// awaitLive returns how long the catalog's value took to reach the caller.
func (tc *testCase) awaitLive() time.Duration {
	tc.Helper()
	began := time.Now()
	want, _ := tc.catalog.get()
	conformance.Eventually(tc.T, "live values", func() bool {
		got := tc.latest.Load()
		return got.live && got.static == want && got.targeted == want
	})
	took := time.Since(began)
	tc.await(deps.Up)
	return took
}

func (tc *testCase) promptly(step string, do func() error) {
	tc.Helper()
	began := time.Now()
	conformance.Must(tc.T, do())
	if took := time.Since(began); took > held {
		tc.Errorf("%s was held for %v", step, took)
	}
	tc.Logf("measured: %s %v", step, time.Since(began).Round(time.Millisecond))
}

func (tc *testCase) start() {
	tc.build()
	tc.promptly("start", tc.service.Start)
}

// stop bounds flagdLeak. The process fails at its end if any other goroutine is
// left, and the proxy fails the test if a socket is.
func (tc *testCase) stop() {
	tc.promptly("stop", tc.service.Stop)
	tc.next()
	if strings.Contains(tc.service.Log(), "abandoned") {
		tc.Error("stop abandoned the provider")
	}
	stacks := make([]byte, 1<<22)
	leaked := strings.Count(string(stacks[:runtime.Stack(stacks, true)]), flagdLeak+"(")
	if leaked > tc.mayLeak {
		tc.Errorf("%d goroutines are left in %s, want at most %d", leaked, flagdLeak, tc.mayLeak)
	}
	tc.Logf("measured: built %d, leaked %d", tc.built.Load(), leaked)
}
