//go:build long

// Package providers puts real OpenFeature providers, behind package flags and at
// its default settings, through one table of faults.
//
// Most faults take several checks to notice, so these are long tests. The outages
// of a minute, and the wait for a gRPC ping, need READYFX_LAB_PACE=default as well.
package providers

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	flagd "github.com/open-feature/go-sdk-contrib/providers/flagd/pkg"
	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/flags"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/lifecycle"
)

const (
	// briefly is shorter than the 10 s for which flagd's rpc mode keeps its cache by default.
	briefly = 3 * time.Second
	// atLength outlasts the 25 s after which it gives up on its first connection.
	atLength = time.Minute

	before, after = "before", "after" // the live values, either side of an outage
)

var rows = []struct {
	name   string
	run    func(*testCase, fault, time.Duration)
	fault  fault
	outage time.Duration
}{
	{"refusing-or-missing-at-boot", (*testCase).outAtBoot, gone, briefly},
	{"silent-or-corrupt-at-boot", (*testCase).outAtBoot, useless, briefly},
	{"refusing-or-removed-later", (*testCase).outLater, gone, briefly},
	{"frozen-or-corrupt-later", (*testCase).outLater, useless, briefly},
	{"refusing-or-missing-at-boot-for-a-minute", (*testCase).outAtBoot, gone, atLength},
	{"silent-or-corrupt-at-boot-for-a-minute", (*testCase).outAtBoot, useless, atLength},
	{"refusing-or-removed-later-for-a-minute", (*testCase).outLater, gone, atLength},
	{"frozen-or-corrupt-later-for-a-minute", (*testCase).outLater, useless, atLength},
	{"silent-failover", (*testCase).failOver, useless, 0},
	{"stop-during-init", (*testCase).stopDuringInit, useless, 0},
	{"stop-while-refusing-or-removed", (*testCase).stopWhileOut, gone, briefly},
	{"stop-while-frozen-or-corrupt", (*testCase).stopWhileOut, useless, briefly},
}

func TestFaults(t *testing.T) {
	// The rows mostly wait, so they all run at once, which t.Parallel would not allow.
	var running sync.WaitGroup
	defer running.Wait()
	for provider, newRig := range rigs {
		for _, row := range rows {
			if provider == "flagd-file" && row.name == "silent-failover" {
				continue // a file has no socket
			}
			running.Go(func() {
				t.Run(provider+"/"+row.name, func(t *testing.T) {
					awaitsPing := provider == "flagd-in-process" && row.name == "silent-failover"
					if (row.outage == atLength || awaitsPing) && os.Getenv("READYFX_LAB_PACE") != "default" {
						t.Skip("takes 20 s or more: set READYFX_LAB_PACE=default")
					}
					inOwnProcess(t, func() { row.run(newTestCase(t, newRig(t, newCatalog(before))), row.fault, row.outage) })
				})
			})
		}
	}
}

func (tc *testCase) outAtBoot(f fault, outage time.Duration) {
	tc.inflict(f)
	over := time.After(outage)
	tc.start()
	tc.await(deps.Down)
	<-over
	tc.wantValues(pinned)
	tc.comeBack()
}

func (tc *testCase) outLater(f fault, outage time.Duration) {
	tc.dieLater(f, outage)
	tc.comeBack()
}

// failOver leaves the provider's connections half-open for good, while new ones work.
func (tc *testCase) failOver(fault, time.Duration) {
	tc.start()
	tc.awaitLive()
	tc.proxy.FailOver()
	tc.comeBack()
}

func (tc *testCase) stopWhileOut(f fault, outage time.Duration) {
	tc.dieLater(f, outage)
	tc.stop()
	tc.wantValues(before)
}

// stopDuringInit stops OFREP's provider during its first probe. Reading a file
// cannot be held up, so that one is stopped during its Init or just after.
func (tc *testCase) stopDuringInit(f fault, _ time.Duration) {
	tc.Setenv("FLAGD_DEADLINE_MS", "20000") // so that waiting for Init would show
	if tc.caches {
		tc.mayLeak = 1
	}
	tc.inflict(f)
	tc.start()
	conformance.Eventually(tc.T, "the provider to begin", func() bool {
		return tc.built.Load() > 0 && (tc.proxy == nil || tc.proxy.Open() > 0)
	})
	tc.stop()
	tc.wantValues(pinned)
}

func (tc *testCase) dieLater(f fault, outage time.Duration) {
	tc.start()
	tc.awaitLive()
	if tc.proxy == nil && f == useless {
		tc.mayLeak = 1 // the standby, which has read the corrupt file
	}
	tc.inflict(f)
	over := time.After(outage)
	if f == gone || !tc.oblivious {
		tc.await(deps.Down)
	}
	<-over
	tc.wantValues(before)
}

// comeBack changes the flags first, so that no cache can pass for a recovery.
func (tc *testCase) comeBack() {
	tc.catalog.set(after)
	tc.restore()
	tc.Logf("measured: live after %v", tc.awaitLive().Round(10*time.Millisecond))
	tc.stop()
}

func TestAWrongOFREPPathIsDown(t *testing.T) {
	inOwnProcess(t, func() {
		c := newCatalog(before)
		tc := newTestCase(t, rig{catalog: c, config: remoteEvaluation("http://" + serveOFREP(t, c) + "/wrong")})
		tc.start()
		tc.await(deps.Down)
		tc.wantValues(pinned)
		conformance.Eventually(t, "the cause", func() bool {
			return strings.Contains(fmt.Sprint(tc.registry.Snapshot()[0].Err), "knows none of the pinned flags")
		})
		tc.stop()
	})
}

// Each instance leaks a goroutine. Replaced at every attempt, there would be nine or more.
func TestFlagdInProcessIsSeldomReplacedAtTheDefaults(t *testing.T) {
	t.Parallel()
	inOwnProcess(t, func() {
		var built atomic.Int32
		missing := filepath.Join(t.TempDir(), "flags.json")
		app := fxtest.New(t, fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), lifecycle.Module(lifecycle.Config{}),
			flags.Module(flags.Config{Pins: pins, Provider: func(context.Context) (openfeature.FeatureProvider, error) {
				built.Add(1)
				return flagd.NewProvider(flagd.WithFileResolver(), flagd.WithOfflineFilePath(missing))
			}}))
		app.RequireStart()
		defer openfeature.Shutdown()
		defer app.RequireStop()
		time.Sleep(20 * time.Second)
		n := built.Load()
		if t.Logf("measured: %d instances in 20s", n); n < 2 || n > 5 {
			t.Error("want 2 to 5")
		}
	})
}
