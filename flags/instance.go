package flags

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
)

// An instance is one real provider, from its constructor to its Shutdown. It is
// initialized once only: some providers hang or panic after a second Init.
type instance struct {
	began  time.Time
	cancel context.CancelFunc

	constructed atomic.Bool // its constructor has succeeded, so Init may be running

	started  chan struct{} // closed when the fields below are set
	startErr error
	provider openfeature.FeatureProvider
	metadata openfeature.Metadata
	hooks    []openfeature.Hook
	hasInit  bool
	reports  bool // it reports its own health, by Init and events
	lingers  bool // its Init failed, but it may yet send READY

	announced chan struct{} // holds a token once it has sent READY or a change

	ended       chan struct{} // closed when shutdownErr is set
	shutdownErr error

	ready   atomic.Bool // it has been ready, so it may be asked
	retired atomic.Bool
	ailing  atomic.Pointer[failure] // its last event, if STALE or ERROR
	fatal   atomic.Pointer[failure]
	stale   atomic.Bool // it has sent STALE since it was last well

	suspect     atomic.Bool // an evaluation failed in a way that calls for a probe
	probeOwed   atomic.Bool // the last probe has not succeeded
	unreachable atomic.Bool // the last probe failed
	lastProbe   atomic.Pointer[time.Time]
}

func (inst *instance) usable() bool {
	return inst.ready.Load() && !inst.retired.Load() && inst.fatal.Load() == nil
}

func (inst *instance) hasStarted() bool {
	select {
	case <-inst.started:
		return true
	default:
		return false
	}
}

// failedToStart reports whether its start has failed, and no READY has made up for that.
func (inst *instance) failedToStart() bool {
	return inst.hasStarted() && inst.startErr != nil && !inst.ready.Load()
}

// mayBeStuck reports an ERROR or a failed probe with no STALE before it. A
// provider that sends STALE is reconnecting. One that does not may have stopped
// watching its source, as flagd's does once its file is removed, or may keep
// using an HTTP/2 connection that a failover has left mute.
func (inst *instance) mayBeStuck() bool {
	return !inst.stale.Load() && (inst.unreachable.Load() || inst.usable() && inst.ailing.Load() != nil)
}

// holds reports whether provider is the one that this instance has in use.
func (inst *instance) holds(provider openfeature.FeatureProvider) bool {
	return inst != nil && inst.usable() && reflect.ValueOf(provider).Comparable() && inst.provider == provider
}

// retire ends the instance's context, which leads to its Shutdown.
func (inst *instance) retire() {
	inst.retired.Store(true)
	inst.cancel()
}

// live is the goroutine that owns the instance. Shutdown never overlaps Init,
// and events are drained from before the one until after the other, because
// providers block on sending them.
func (inst *instance) live(ctx context.Context, c *connector) {
	var draining sync.WaitGroup
	stopDraining := make(chan struct{})

	err := safely("constructor", func() error {
		provider, err := c.build(ctx)
		if err != nil {
			return err
		}
		if provider == nil {
			return errors.New("returned neither a provider nor an error")
		}
		if c.current.Load().holds(provider) {
			return errors.New("returned the provider that is in use: build a new one at each call")
		}
		inst.provider = provider
		_, inst.hasInit = provider.(openfeature.StateHandler)
		if source, ok := provider.(openfeature.EventHandler); ok {
			events := source.EventChannel()
			inst.reports = inst.hasInit && events != nil
			draining.Go(func() { inst.drain(events, stopDraining, c.changes) })
		}
		return nil
	})
	if err == nil {
		inst.constructed.Store(true)
		err = safely("Init", func() error { return inst.initialize(ctx, c.initContext.Load()) })
	}
	inst.startErr = err
	c.starting.Add(-1)
	close(inst.started)

	if inst.lingers {
		select {
		case <-inst.announced:
			inst.ready.Store(true)
		case <-ctx.Done():
		}
	}
	if err == nil || inst.lingers {
		<-ctx.Done()
	}
	inst.shutdownErr = safely("Shutdown", inst.shutdown)
	inst.cancel()
	close(stopDraining)
	draining.Wait()
	c.alive.Add(-1)
	close(inst.ended)
}

func (inst *instance) initialize(ctx context.Context, evalCtx *openfeature.EvaluationContext) error {
	err := ctx.Err()
	if err != nil {
		return err
	}
	switch handler := inst.provider.(type) {
	case openfeature.ContextAwareStateHandler:
		err = handler.InitWithContext(ctx, *evalCtx)
	case openfeature.StateHandler:
		err = handler.Init(*evalCtx)
	}
	if err == nil {
		inst.noteWell() // Init's result overrules the events on its way there
	} else if !inst.reports || isFatal(err) {
		return err
	}
	inst.metadata, inst.hooks = inst.provider.Metadata(), inst.provider.Hooks()
	inst.lingers = err != nil
	return err
}

func isFatal(err error) bool {
	initErr, ok := errs.As[*openfeature.ProviderInitError](err)
	return ok && initErr.ErrorCode == openfeature.ProviderFatalCode
}

func (inst *instance) shutdown() error {
	switch handler := inst.provider.(type) {
	case openfeature.ContextAwareStateHandler:
		ctx, cancel := context.WithTimeout(context.Background(), longestWait)
		defer cancel()
		return handler.ShutdownWithContext(ctx)
	case openfeature.StateHandler:
		handler.Shutdown()
	}
	return nil
}

// safely runs a step of the provider's, and names it in its error or panic.
func safely(step string, fn func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panicked: %v", r)
		}
		if err != nil {
			err = redact.Error(fmt.Errorf("the flag provider's %s: %w", step, err))
		}
	}()
	return fn()
}
