package lifecycle

import (
	"context"
	"fmt"
	"time"
)

// canceledError says why the module cancelled a context. It matches
// context.Canceled, since net/http's client, among others, returns a context's
// cause in the place of its Err.
type canceledError string

const (
	errCutOff          canceledError = "the service is stopping, and the request outlasted the drain"
	errStreamCutOff    canceledError = "the service is stopping, and the stream did not end when the drain began"
	errWorkCutOff      canceledError = "the service is stopping, and the work in hand outlasted the drain"
	errStopDuringStart canceledError = "the application was stopped"
)

func (c canceledError) Error() string { return string(c) }

func (canceledError) Is(target error) bool { return target == context.Canceled }

// interruptedError is why a signal or a Stop has cancelled the start.
type interruptedError struct {
	canceledError
	deadline time.Time // The rollback must be over by then.
}

// startTimeoutError completes a sentence that ends in "when".
type startTimeoutError struct{ timeout time.Duration }

func (e *startTimeoutError) Error() string {
	return fmt.Sprintf("the start timeout of %v (fx.StartTimeout) was about to run out", e.timeout)
}

func (e *startTimeoutError) Is(target error) bool { return target == context.DeadlineExceeded }
