package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/readyfx/readyfx/internal/terminal"
)

// errNotProved ends a check that ran and did not pass. Any other error is bad usage.
var errNotProved = errors.New("not proved")

// errRateLimited is a miss that says nothing about any replica, so the matches before it still count.
var errRateLimited = errors.New("a rate limit: raise --attempts, or lower --consecutive")

type check struct {
	options
	transport http.RoundTripper
	probe     *url.URL
	further   []*url.URL
	matches   int // This many answers of the probe in a row have had the revision.
}

// run makes attempts until one passes.
func (c *check) run(ctx context.Context, result, progress io.Writer) error {
	for n := 1; ; n++ {
		err := c.attempt(ctx)
		switch {
		case err == nil:
			c.reportPass(result)
			return nil
		case ctx.Err() != nil:
			return c.failure("before the interrupt")
		case n == c.attempts:
			return fmt.Errorf("%w: %w", c.failure("in "+terminal.Count(n, "attempt")), err)
		case !errors.Is(err, errRateLimited):
			c.matches = 0
		}
		fmt.Fprintf(progress, "attempt %d of %d: %v\n", n, c.attempts, err)
		select {
		case <-time.After(c.interval):
		case <-ctx.Done():
			return c.failure("before the interrupt")
		}
	}
}

// attempt samples the probe, then asks the further URLs, and ends at the first miss.
func (c *check) attempt(ctx context.Context) error {
	for ; c.matches < c.consecutive; c.matches++ {
		if err := c.sampleProbe(ctx); err != nil {
			if c.matches > 0 {
				return fmt.Errorf("after %d of %d in a row, %w", c.matches, c.consecutive, err)
			}
			return err
		}
	}
	for _, target := range c.further {
		got, err := c.ask(ctx, target)
		if err != nil {
			return err
		}
		if got.status != http.StatusOK {
			return fmt.Errorf("%s answered %s%s", showURL(target), got.showStatus(), got.showRedirect())
		}
	}
	return nil
}

func (c *check) sampleProbe(ctx context.Context) error {
	got, err := c.ask(ctx, c.probe)
	if err != nil {
		return err
	}
	if got.status == http.StatusOK && got.revision == c.revision {
		return nil
	}
	return fmt.Errorf("%s answered %s with %s%s", showURL(c.probe), got.showStatus(), got.showRevision(), c.advice(got))
}

func (c *check) ask(ctx context.Context, target *url.URL) (answer, error) {
	got, err := ask(ctx, c.transport, target, c.timeout)
	if got.status == http.StatusTooManyRequests {
		return got, fmt.Errorf("%s answered 429, %w", showURL(target), errRateLimited)
	}
	return got, err
}

// advice names the mistakes that waiting will not repair.
func (c *check) advice(got answer) string {
	switch {
	case got.status == http.StatusNotFound && got.revision == "":
		return ": give the URL of the readiness probe, such as /readyz on the traffic port"
	case got.status != http.StatusOK:
		return got.showRedirect()
	case got.revision == "":
		return ": give the URL of a probe, and let proxies pass that header"
	case strings.HasPrefix(got.revision, c.revision) || strings.HasPrefix(c.revision, got.revision):
		return ": revisions must match in full"
	case got.revision == "dev":
		return ", the default: set SERVICE_VERSION or lifecycle.Config.Revision in the service"
	}
	return ""
}

func (c *check) failure(when string) error {
	return fmt.Errorf("revision %q was %w %s", c.revision, errNotProved, when)
}

func (c *check) reportPass(w io.Writer) {
	streak := ""
	if c.consecutive > 1 {
		streak = fmt.Sprintf(", %d times in a row", c.consecutive)
	}
	fmt.Fprintf(w, "ok: %s answered 200 with revision %q%s\n", showURL(c.probe), c.revision, streak)
	for _, target := range c.further {
		fmt.Fprintf(w, "ok: %s answered 200\n", showURL(target))
	}
}
