package flags

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

const (
	// probeKey is a flag that need not exist: FLAG_NOT_FOUND shows that the
	// service answers. It is the probe's targeting key too.
	probeKey   = "readyfx-probe"
	probeEvery = 5 * time.Second
)

// A probeResult says how an instance's last probe went. After any result but
// probePassed, the next check probes again.
type probeResult int

const (
	// probePassed also stands for an instance that has not been probed.
	probePassed probeResult = iota
	// probeUnanswered means that a probe has begun since the last one that passed,
	// and has not returned. It may never do so.
	probeUnanswered
	probeFailed
)

// observe notes what an evaluation says about the instance, for the next check.
func (c *connector) observe(inst *instance, key string, failed *failure) {
	switch {
	case failed == nil:
		if known := c.probeFlagKey.Load(); known == nil || inst.probeWanted.Load() && *known != key {
			answered := key // The copy keeps key itself off the heap on the usual path.
			c.probeFlagKey.Store(&answered)
		}
	case failed.code == openfeature.ProviderFatalCode:
		inst.noteFatal(&failure{message: "the flag provider reports FATAL: " + failed.message})
	case failed.blame >= blameUnclear:
		inst.probeWanted.Store(true)
	}
}

// beginProbe reports whether a probe is due, and if so records that one has begun.
// A provider without Init or events is probed at intervals, and any provider
// after a failed evaluation or probe.
func (inst *instance) beginProbe() bool {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	routine := !inst.reportsHealth && time.Since(inst.lastProbeAt) >= probeEvery
	if !inst.probeWanted.Swap(false) && inst.lastProbe == probePassed && !routine {
		return false
	}
	inst.lastProbeAt = time.Now()
	if inst.lastProbe == probePassed {
		inst.lastProbe = probeUnanswered
	}
	return true
}

// endProbe records a probe's result. One that passes makes a started instance ready.
func (inst *instance) endProbe(failed *failure) {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	if failed != nil {
		inst.lastProbe = probeFailed
		return
	}
	inst.lastProbe = probePassed
	inst.moveLocked(stateReady)
}

// acceptInit makes a started instance ready. Its successful Init counts as the first probe.
func (inst *instance) acceptInit() {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	if inst.moveLocked(stateReady) {
		inst.lastProbeAt = time.Now()
	}
}

func (inst *instance) lastProbeFailed() bool {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	return inst.lastProbe == probeFailed
}

// probeIfDue evaluates a flag to learn what the provider does not report.
func (c *connector) probeIfDue(ctx context.Context, inst *instance) error {
	if !inst.beginProbe() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	failed := probe(ctx, inst, probeKey)
	if failed != nil && failed.blame == blameUnclear && ctx.Err() == nil {
		// Some providers give such an error for any flag that they do not know,
		// so callers may ask, and a real flag decides the probe.
		inst.move(stateReady)
		if key := c.probeFlagKey.Load(); key != nil && probe(ctx, inst, *key) == nil {
			failed = nil
		}
	}
	inst.endProbe(failed)
	if failed == nil {
		return nil
	}
	c.observe(inst, probeKey, failed)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the flag service did not answer within %v: %w", longestWait, failed)
	}
	return fmt.Errorf("the flag service is not answering: %w", failed)
}

// reaches reports whether the service answers a standby that has started.
func (c *connector) reaches(ctx context.Context, standby *instance) bool {
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	standby.probeWanted.Store(true)
	return c.probeIfDue(ctx, standby) == nil
}

// probe returns nil if the service answers for key, even with TYPE_MISMATCH.
func probe(ctx context.Context, inst *instance, key string) *failure {
	var answer openfeature.BoolResolutionDetail
	failed := evaluate(ctx, inst, &request[bool]{
		kind:       booleans,
		key:        key,
		attributes: openfeature.FlattenedContext{openfeature.TargetingKey: probeKey},
	}, &answer)
	switch {
	case failed == nil && key != probeKey && answer.Reason == openfeature.CachedReason:
		return notAsked("the answer came from the provider's cache")
	case failed == nil || failed.blame == blameFlag:
		return nil
	}
	return failed
}
