package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/lifecycle"
)

// A Twin is one client in a scenario: the plain one, or readyfx in one form.
type Twin[T any] struct {
	*Route
	// Client is the bare client. It is the zero T in a built form that uses the handle.
	Client T
	// Handle and Service are nil for the plain client.
	Handle  *deps.Handle[T]
	Service *Service

	library *Library[T]
	probes  *lifecycle.Service
	running atomic.Int64 // It counts the calls in flight.
	// endIntake and consumer belong to the goroutine that runs Library.Consume.
	endIntake context.CancelFunc
	consumer  sync.WaitGroup

	mu      sync.Mutex
	history history
	handled []int
	faults  []string
}

// Do calls fn with the client as the twin's form does: through the handle, or directly.
func (w *Twin[T]) Do(ctx context.Context, fn func(context.Context, T) error) error {
	if w.Form.Access == Handle {
		return w.Handle.Do(ctx, fn)
	}
	return fn(ctx, w.Client)
}

// Failf notes that the twin has failed in this try. It is safe for concurrent use.
func (w *Twin[T]) Failf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

// start returns once the twin has carried a call. Its consumer, if any, works until ctx ends.
func (w *Twin[T]) start(ctx context.Context, drain time.Duration) (err error) {
	if w.library.Prepare != nil {
		if err := w.library.Prepare(w.Route); err != nil {
			return err
		}
	}
	if w.Form.Access == Plain {
		w.Client, err = w.library.Plain(w.Route)
	} else {
		w.Service = newService(w.T, lifecycle.Config{DrainDelay: drain}, w.graph())
		err = w.Service.Start()
	}
	if err != nil {
		return err
	}
	intake, endIntake := context.WithCancel(ctx)
	w.endIntake = endIntake
	if w.library.Consume != nil {
		w.consumer.Go(func() { w.consume(intake, ctx) })
	}
	return w.warmUp(ctx)
}

func (w *Twin[T]) graph() []fx.Option {
	graph := []fx.Option{fx.Populate(&w.Handle)}
	var source deps.Source[T]
	var options []deps.Option
	if w.Form.Provided {
		source = w.library.Provided(w.Route)
		graph = append(graph, fx.Provide(func(lc fx.Lifecycle) (T, error) {
			client, err := w.library.Plain(w.Route)
			lc.Append(fx.StopHook(func(ctx context.Context) { w.closePlain(ctx, client) }))
			return client, err
		}))
	} else {
		driver := w.library.Driver(w.Route)
		if source = driver; driver.Dial != nil && w.Form.Access == Bare {
			options = append(options, deps.Eager())
		}
	}
	if w.Form.Access == Guarded {
		options = append(options, deps.Guarded())
	}
	if w.Form.Optional {
		graph = append(graph, deps.Optional("server", source, options...))
	} else {
		graph = append(graph, deps.Critical("server", Patience-lateness, source, options...))
	}
	if w.Form.Provided || w.Form.Access != Handle {
		graph = append(graph, fx.Populate(&w.Client))
	}
	return append(graph, fx.Populate(&w.probes), fx.Invoke(func(lc fx.Lifecycle) { lc.Append(fx.StopHook(w.finishWork)) }))
}

func (w *Twin[T]) consume(intake, work context.Context) {
	fn := func(intake, work context.Context, client T) error {
		return w.library.Consume(intake, work, client, w.Route, func(number int) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.handled = append(w.handled, number)
		})
	}
	if w.Form.Access == Handle {
		_ = w.Handle.Run(work, fn) // It fails only when work ends.
		return
	}
	for ; intake.Err() == nil; sleep(intake, 100*time.Millisecond) {
		_ = fn(intake, work, w.Client) // What it loses by failing is counted.
	}
}

func (w *Twin[T]) warmUp(ctx context.Context) (err error) {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		attempt, cancel := context.WithDeadline(ctx, deadline)
		err = w.call(attempt, w.library.Call, Request{Route: w.Route, Payload: []byte("warm-up")})
		cancel()
		switch {
		case err != nil:
		case w.library.countsAtServer() && len(w.arrived()) == 0:
			err = errors.New("no request has arrived")
		case w.Handle != nil && (!isHealthy(w.Handle.Status()) || !w.probes.Ready()): // Only a service that was ready drains.
			err = fmt.Errorf("the status is %s", describe(w.Handle.Status()))
		default:
			return nil
		}
	}
	return fmt.Errorf("warming up: %w", err)
}

// call makes a request with fn or, if that is nil, publishes it to the twin's subscriber.
func (w *Twin[T]) call(ctx context.Context, fn func(context.Context, T, Request) error, request Request) error {
	if fn == nil {
		return w.library.Publish(ctx, request)
	}
	return w.Do(ctx, func(ctx context.Context, client T) error { return fn(ctx, client, request) })
}

// arrived returns the numbers of the requests that have been stored or handled.
func (w *Twin[T]) arrived() []int {
	if w.library.Stored != nil {
		return w.library.Stored(w.Route)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.handled)
}

// stop ends the twin within fx's default budget.
func (w *Twin[T]) stop(drain time.Duration) {
	if w.Service != nil {
		err := w.Service.Stop()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.history.stopErr = err
	} else if w.endIntake != nil {
		ctx := Within(w.T, fx.DefaultTimeout)
		sleep(ctx, drain)
		w.finishWork(ctx)
		w.closePlain(ctx, w.Client)
	}
}

// finishWork lets the calls in flight end before the client closes, as a server's drain does.
func (w *Twin[T]) finishWork(ctx context.Context) {
	if w.endIntake != nil {
		w.endIntake()
	}
	for w.running.Load() > 0 && ctx.Err() == nil {
		sleep(ctx, 20*time.Millisecond)
	}
}

func (w *Twin[T]) closePlain(ctx context.Context, client T) {
	if err := w.library.Close(ctx, client); err != nil {
		w.T.Logf("%v: closing the client: %v", w.Form, err)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
