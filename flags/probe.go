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

// observe notes what an evaluation says about the instance, for the next check.
func (c *connector) observe(inst *instance, key string, failed *failure) {
	switch {
	case failed == nil:
		if witness := c.witness.Load(); witness == nil || inst.suspect.Load() && *witness != key {
			answered := key
			c.witness.Store(&answered)
		}
	case failed.code == openfeature.ProviderFatalCode:
		inst.fatal.Store(&failure{message: "the flag provider reports FATAL: " + failed.message})
	case failed.blame >= blameUnclear:
		inst.suspect.Store(true)
	}
}

// probeIfDue evaluates a flag to learn what the provider does not report:
// always for one without Init or events, and for any after failed evaluations.
func (c *connector) probeIfDue(ctx context.Context, inst *instance) error {
	last := inst.lastProbe.Load()
	routine := !inst.reports && (last == nil || time.Since(*last) >= probeEvery)
	if !inst.suspect.Swap(false) && !inst.probeOwed.Load() && !routine {
		return nil
	}
	now := time.Now()
	inst.lastProbe.Store(&now)
	inst.probeOwed.Store(true) // first, since this probe may never return

	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	failed := probe(ctx, inst, probeKey)
	if failed != nil && failed.blame == blameUnclear && ctx.Err() == nil {
		// Some providers answer so for any flag that they do not know.
		inst.ready.Store(true)
		if witness := c.witness.Load(); witness != nil && probe(ctx, inst, *witness) == nil {
			failed = nil
		}
	}
	inst.unreachable.Store(failed != nil)
	if failed == nil {
		inst.probeOwed.Store(false)
		inst.ready.Store(true)
		return nil
	}
	c.observe(inst, probeKey, failed)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the flag service did not answer within %v: %w", longestWait, failed)
	}
	return fmt.Errorf("the flag service is not answering: %w", failed)
}

// reaches reports whether the service answers a spare that has started.
func (c *connector) reaches(ctx context.Context, spare *instance) bool {
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	spare.probeOwed.Store(true)
	return c.probeIfDue(ctx, spare) == nil
}

// probe returns nil if the service answers for key, even with TYPE_MISMATCH.
func probe(ctx context.Context, inst *instance, key string) *failure {
	var answer openfeature.BoolResolutionDetail
	failed := evaluate(ctx, inst, &question[bool]{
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
