package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/readyfx/readyfx/internal/errs"
)

const maxAttempts = 4

// A transientError is a failure that another attempt may not meet.
type transientError struct {
	error
	wait time.Duration // what the server asked for, if positive
}

// Unwrap hands the server's wait to backoff.
func (e *transientError) Unwrap() error {
	if e.wait <= 0 {
		return nil
	}
	return &backoff.RetryAfterError{Duration: e.wait}
}

type timeoutError struct{ limit time.Duration }

func (e *timeoutError) Error() string {
	return fmt.Sprintf("no complete answer within the timeout of %v: check the URL, or raise --timeout", e.limit)
}

func (e *timeoutError) Unwrap() error { return context.DeadlineExceeded }

func (f *fetcher) getWithRetries(ctx context.Context, u *url.URL) (page, error) {
	deadline, _ := ctx.Deadline()
	policy := backoff.NewExponentialBackOff()
	policy.InitialInterval, policy.Multiplier = 200*time.Millisecond, 2

	var last *transientError
	p, err := backoff.Retry(ctx, func() (page, error) {
		p, err := f.get(ctx, u)
		transient, ok := errs.As[*transientError](err)
		if !ok || ctx.Err() != nil {
			return p, backoff.Permanent(err)
		}
		if transient.wait > 0 && transient.wait >= time.Until(deadline) {
			return p, backoff.Permanent(fmt.Errorf("%w and asks for a wait of %v, which does not fit the timeout of %v: try again later, or raise --timeout",
				transient.error, transient.wait.Round(time.Millisecond), f.timeout))
		}
		last = transient
		return p, transient
	}, backoff.WithBackOff(policy), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(0))

	switch {
	case err == nil:
		return p, nil
	case ctx.Err() != nil && last != nil:
		return p, fmt.Errorf("%w (before that, %w)", context.Cause(ctx), last.error)
	case ctx.Err() != nil:
		return p, context.Cause(ctx)
	case last != nil && errors.Is(err, last):
		return p, fmt.Errorf("after %d attempts, %w: check the URL and the service, and try again", maxAttempts, last.error)
	}
	return p, err
}

// requestedWait reads Retry-After, else the rate limits' resets. It is not positive if none asks for a wait.
func requestedWait(header http.Header) time.Duration {
	// The server's times are measured on its own clock, which may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	after := header.Get("Retry-After")
	if n, err := strconv.ParseFloat(after, 64); err == nil {
		return seconds(n)
	}
	if at, err := http.ParseTime(after); err == nil {
		return at.Sub(now)
	}
	if at, err := time.Parse(time.RFC3339, after); err == nil {
		return at.Sub(now)
	}
	// LaunchDarkly's limit on an access token has a window of its own.
	return max(untilReset(header.Get("X-Ratelimit-Reset"), now), untilReset(header.Get("X-Ratelimit-Auth-Token-Reset"), now))
}

// untilReset reads LaunchDarkly's epoch milliseconds, GitHub's epoch seconds, or the seconds left.
func untilReset(reset string, now time.Time) time.Duration {
	switch n, _ := strconv.ParseFloat(reset, 64); {
	case n > 1e11:
		return seconds((n - float64(now.UnixMilli())) / 1000)
	case n > 1e8:
		return seconds(n - float64(now.Unix()))
	default:
		return seconds(n)
	}
}

// seconds converts n without overflow.
func seconds(n float64) time.Duration {
	if n > 0 {
		return time.Duration(min(n, 1e9) * float64(time.Second))
	}
	return 0
}
