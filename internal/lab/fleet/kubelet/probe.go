package kubelet

import (
	"context"
	"iter"
	"time"
)

type result struct {
	passed        bool
	overThreshold bool // This and the probes before it make FailureThreshold failures in a row.
	took          time.Duration
}

// results probes at once and then every period, one probe at a time, until ctx ends.
func results(ctx context.Context, container Container, probe Probe) iter.Seq[result] {
	return func(yield func(result) bool) {
		ticker := time.NewTicker(probe.Period)
		defer ticker.Stop()
		for failures := 0; ; {
			began := time.Now()
			attempt, cancel := context.WithTimeout(ctx, probe.Timeout)
			passed := container.Probe(attempt, probe.Path)
			cancel()
			if failures++; passed {
				failures = 0
			}
			if ctx.Err() != nil || !yield(result{passed, failures >= probe.FailureThreshold, time.Since(began)}) {
				return
			}
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	}
}
