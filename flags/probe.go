package flags

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/bounded"
)

const (
	// probeKey is a flag that need not exist: FLAG_NOT_FOUND shows that the
	// service answers. It is the probe's targeting key too.
	probeKey   = "readyfx-probe"
	probeEvery = 5 * time.Second
	// probeGrace lets a provider that honours its context give its own error.
	probeGrace = 10 * time.Millisecond
	// maxHungProbes bounds the probes that one instance can hold.
	maxHungProbes = 3
)

// A probeResult says how an instance's last probe went. After any result but
// probePassed, the next check probes again.
type probeResult int

const (
	// probePassed also stands for an instance that has not been probed.
	probePassed probeResult = iota
	// probeFoundNoFlags is from a provider that answers, so that another would do no better.
	probeFoundNoFlags
	probeFailed
	// probeHung means that the provider has not even honoured its context.
	probeHung
)

// observe notes what a failure says about the instance, for the next check.
func (inst *instance) observe(failed *failure) {
	switch {
	case failed.code == openfeature.ProviderFatalCode:
		inst.noteFatal(&failure{message: "the flag provider reports FATAL: " + failed.message})
	case failed.blame >= blameUnclear:
		inst.probeWanted.Store(true)
	}
}

// beginProbe reports whether a probe is due, and if so records that one has begun. Any
// provider is probed at first, and after a failed evaluation or probe. One without Init
// or events is probed at intervals, as is one that lacks a pinned flag.
func (inst *instance) beginProbe(t *table) bool {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	routine := time.Since(inst.lastProbeAt) >= probeEvery && (!inst.reportsHealth || len(t.lacking()) > 0)
	if !inst.probeWanted.Swap(false) && inst.lastProbe == probePassed && !routine && int(inst.surveyed.Load()) >= len(t.live) {
		return false
	}
	inst.lastProbeAt = time.Now()
	return true
}

func (inst *instance) endProbe(result probeResult) {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	inst.lastProbe = result
}

func (inst *instance) lastProbeFailed() bool {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	return inst.lastProbe >= probeFailed
}

// probeIfDue evaluates flags to learn what the provider does not report.
func (c *connector) probeIfDue(ctx context.Context, inst *instance) error {
	if !inst.beginProbe(c.table) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	err := bounded.ErrAbandoned
	if inst.hungProbes.Add(1) <= maxHungProbes {
		err = bounded.Call(ctx, probeGrace, func(ctx context.Context) error {
			defer inst.hungProbes.Add(-1)
			if failed := probe(ctx, asker{table: c.table, inst: inst}); failed != nil {
				inst.observe(failed)
				return failed
			}
			return nil
		}, nil)
	} else {
		inst.hungProbes.Add(-1)
	}
	switch {
	case err == nil:
		inst.endProbe(probePassed)
		return nil
	case errors.Is(err, errNoFlags):
		inst.endProbe(probeFoundNoFlags)
		return err
	case errors.Is(err, bounded.ErrAbandoned):
		inst.endProbe(probeHung)
		return fmt.Errorf("the flag service did not answer within %v, and the provider's call has not returned", longestWait)
	}
	inst.endProbe(probeFailed)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the flag service did not answer within %v: %w", longestWait, err)
	}
	return fmt.Errorf("the flag service is not answering: %w", err)
}

// reaches reports whether the service answers a standby that has started.
func (c *connector) reaches(ctx context.Context, standby *instance) bool {
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	standby.probeWanted.Store(true)
	return c.probeIfDue(ctx, standby) == nil
}

// probe returns nil if the service answers, and has flags.
func probe(ctx context.Context, a asker) *failure {
	var answer openfeature.BoolResolutionDetail
	_, unanswered := examineAnonymously(ctx, a, &request[bool]{kind: booleans, key: probeKey, defaultValue: true, domain: a.table.domain}, &answer)
	// Some providers give an unclear error for any flag that they do not know, so a real flag decides.
	if unanswered != nil && (unanswered.blame == blameProvider || ctx.Err() != nil) {
		return unanswered
	}
	if closesAnyGate := unanswered == nil && answer.Error() == nil && !answer.Value; !closesAnyGate {
		a.inst.mayHaveNoGates.Store(false)
	}
	a.inst.move(stateReady)

	witness, failed := a.findWitness(ctx, nil, flagsOfACheck)
	switch {
	case unanswered != nil && (failed != nil || witness.reason == openfeature.CachedReason):
		return unanswered
	case failed == errNoFlags && len(a.table.likelyServed(nil, 1)) > 0:
		a.inst.hasNoFlags.Store(true)
		return failed
	case failed == errNoFlags:
		a.inst.hasNoFlags.Store(false) // There was no flag to ask for.
	case failed != nil && failed.blame == blameProvider:
		return failed
	}
	a.survey(ctx)
	return nil
}
