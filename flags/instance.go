package flags

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/redact"
)

// An instance is one real provider, from its constructor to its Shutdown. It is
// initialized only once, because some providers hang or panic after a second Init.
type instance struct {
	began time.Time
	// ctx ends when the instance is given up.
	ctx    context.Context
	cancel context.CancelFunc

	// started is closed once the constructor and Init have returned. The fields
	// of this group do not change after that.
	started  chan struct{}
	provider openfeature.FeatureProvider
	metadata openfeature.Metadata
	hooks    []openfeature.Hook
	hasInit  bool
	// reportsHealth is set if the provider has both Init and events.
	reportsHealth bool

	// ended is closed once Shutdown has returned and shutdownErr is set.
	ended       chan struct{}
	shutdownErr error

	// sentReady holds a token once the provider has sent READY or CONFIGURATION_CHANGED.
	sentReady chan struct{}
	// probeWanted is set by an evaluation whose failure calls for a probe.
	// Evaluations use it without a lock.
	probeWanted atomic.Bool
	// hasNoFlags is set while the service is known to lack every flag that it was asked for.
	hasNoFlags atomic.Bool
	// mayHaveNoGates is set while false may be all that the provider can say. Statsig's
	// says so of every gate, with no error, if an earlier instance has failed or been shut down.
	mayHaveNoGates    atomic.Bool
	needsTargetingKey atomic.Bool
	// answersLate is set while the service answers, but after its callers have left.
	answersLate atomic.Bool
	// refreshing holds the keys that refreshIfSlow is asking for.
	refreshing sync.Map
	// leaksUnlessReady is set for a provider whose Shutdown leaks if it has never been ready.
	leaksUnlessReady atomic.Bool
	// surveyed counts the pinned flags that the checks have asked for.
	surveyed atomic.Int64
	// These count the evaluations, Track calls and probes that have outlived their timeout.
	hungEvaluations, hungTracks, hungProbes atomic.Int32

	// mu guards the fields below. Only currentState may be read without it.
	mu           sync.Mutex
	currentState atomic.Int32
	startErr     error
	fatalErr     *failure
	// lastBadEvent is the last STALE or ERROR event, until the provider recovers.
	lastBadEvent *failure
	// reconnecting is set from a STALE event until the provider recovers.
	reconnecting bool
	lastProbe    probeResult
	lastProbeAt  time.Time
}

func (inst *instance) hasStarted() bool {
	select {
	case <-inst.started:
		return true
	default:
		return false
	}
}

// startError returns the error of the constructor or Init. It is nil while they
// run, and once a READY event has made up for it.
func (inst *instance) startError() error {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	return inst.startErr
}

// reportedFailure returns the FATAL, ERROR or STALE report that is in force, or nil.
func (inst *instance) reportedFailure() *failure {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	return cmp.Or(inst.fatalErr, inst.lastBadEvent)
}

// mayBeStuck reports whether there was an ERROR or a failed probe with no STALE
// before it. A provider that sends STALE is reconnecting. One that does not may
// have stopped watching its source, as flagd's does once its file is removed, or
// may keep using an HTTP/2 connection that a failover has left half-open.
func (inst *instance) mayBeStuck() bool {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	return inst.lastProbe == probeHung || !inst.reconnecting && (inst.lastProbe == probeFailed || inst.state() == stateReady && inst.lastBadEvent != nil)
}

func (inst *instance) callsHang() bool { return inst.hungEvaluations.Load()+inst.hungProbes.Load() > 0 }

// noteServed records that the service has flags.
func (inst *instance) noteServed() {
	if inst.hasNoFlags.Load() || inst.mayHaveNoGates.Load() {
		inst.hasNoFlags.Store(false)
		inst.mayHaveNoGates.Store(false)
	}
}

// holds reports whether provider is the one that this instance has in use.
func (inst *instance) holds(provider openfeature.FeatureProvider) bool {
	return inst != nil && inst.state() == stateReady && reflect.ValueOf(provider).Comparable() && inst.provider == provider
}

// run is the goroutine that owns the instance. Shutdown never overlaps Init.
// Events are read from before Init until after Shutdown, because providers block
// on sending them.
func (inst *instance) run(c *connector, conn *connection) {
	ctx := inst.ctx
	var reading sync.WaitGroup
	stopReading := make(chan struct{})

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
		inst.leaksUnlessReady.Store(isFlagdInProcess(provider))
		inst.move(stateInitializing)
		_, inst.hasInit = provider.(openfeature.StateHandler)
		if source, ok := provider.(openfeature.EventHandler); ok {
			events := source.EventChannel()
			inst.reportsHealth = inst.hasInit && events != nil
			reading.Go(func() { inst.readEvents(events, stopReading, c.changes) })
		}
		return nil
	})
	result := stateStartFailed
	// A provider with Init and no events is often a shell around one global client.
	mayBeGlobal := err == nil && inst.hasInit && !inst.reportsHealth
	if mayBeGlobal && c.globalStateIsUsed.Swap(true) {
		inst.mayHaveNoGates.Store(c.table.pinsAGateOpen())
	}
	if err == nil {
		err = safely("Init", func() (err error) {
			result, err = inst.initialize(ctx, c.initContext.Load())
			return err
		})
	}
	c.starting.Add(-1)
	inst.finishStart(result, err)

	if result == stateAwaitingReady {
		select {
		case <-inst.sentReady:
			inst.move(stateReady)
		case <-ctx.Done():
		}
	}
	if result != stateStartFailed {
		<-ctx.Done()
	}
	// Its Shutdown would stop that client under its successor, whose Init does not start it again.
	if mayBeGlobal && conn.kept.CompareAndSwap(nil, inst) {
		<-conn.closing
	}
	inst.shutdownErr = safely("Shutdown", inst.shutdown)
	inst.cancel()
	close(stopReading)
	reading.Wait()
	c.alive.Add(-1)
	close(inst.ended)
}

// initialize calls Init, and returns the state that its result leads to.
func (inst *instance) initialize(ctx context.Context, evalCtx *openfeature.EvaluationContext) (state, error) {
	err := ctx.Err()
	if err != nil {
		return stateStartFailed, err
	}
	switch handler := inst.provider.(type) {
	case openfeature.ContextAwareStateHandler:
		err = handler.InitWithContext(ctx, *evalCtx)
	case openfeature.StateHandler:
		err = handler.Init(*evalCtx)
	}
	result := stateStarted
	switch {
	case err == nil:
		inst.noteRecovery() // A successful Init overrules the events that were sent during it.
	case inst.reportsHealth && !isFatal(err):
		result = stateAwaitingReady
	default:
		return stateStartFailed, err
	}
	inst.metadata, inst.hooks = inst.provider.Metadata(), inst.provider.Hooks()
	return result, err
}

// isFlagdInProcess recognises flagd's in-process and file modes. Only a private field tells them
// from its rpc mode, which gives up and so has to be replaced promptly.
func isFlagdInProcess(provider openfeature.FeatureProvider) bool {
	value := reflect.Indirect(reflect.ValueOf(provider))
	if value.Kind() != reflect.Struct || !strings.Contains(value.Type().PkgPath(), "/providers/flagd/") {
		return false
	}
	service := value.FieldByName("service")
	return service.Kind() == reflect.Interface && !service.IsNil() && strings.HasSuffix(service.Elem().Type().String(), ".InProcess")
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

// safely calls into the provider and turns a panic into an error. The error
// names the step and holds no secret.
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
