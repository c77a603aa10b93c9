package watch

import (
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Jitter keeps the replicas of a fleet from acting in step.
const (
	retryJitter = 0.2
	checkJitter = 0.1
)

// leastGap keeps a client that reconnects in a loop from causing as many checks.
const leastGap = 100 * time.Millisecond

// pace gives the waits between a dependency's attempts.
type pace struct {
	spec                   *Spec
	checks, retries, floor backoff.ExponentialBackOff
}

func newPace(spec *Spec) *pace {
	// The jitter lies below MaxBackoff, so that clamping does not remove it.
	longest := max(time.Duration(float64(spec.MaxBackoff)/(1+retryJitter)), spec.MinBackoff)
	between := func(from, to time.Duration, jitter float64) backoff.ExponentialBackOff {
		b := backoff.ExponentialBackOff{InitialInterval: from, MaxInterval: to, Multiplier: 2, RandomizationFactor: jitter}
		b.Reset() // The library asks for this before the first use.
		return b
	}
	return &pace{
		spec:    spec,
		checks:  between(spec.CheckEvery, spec.CheckEvery, checkJitter),
		retries: between(spec.MinBackoff, longest, retryJitter),
		floor:   between(longest, longest, retryJitter),
	}
}

// healthy is the wait after a success, which also resets retry.
func (p *pace) healthy() time.Duration {
	p.retries.Reset()
	return max(p.checks.NextBackOff(), p.spec.CheckEvery/2) // Jitter overflows the longest durations.
}

func (p *pace) retry() time.Duration   { return p.clamp(p.retries.NextBackOff()) }
func (p *pace) slowest() time.Duration { return p.clamp(p.floor.NextBackOff()) }

// afterFailureWhileUp keeps failed checks apart, so that a blip is no outage.
func (p *pace) afterFailureWhileUp() time.Duration { return max(p.retry(), p.whenPrompted(true)) }

// whenPrompted is the least wait before a check that was asked for.
func (p *pace) whenPrompted(failingWhileUp bool) time.Duration {
	if failingWhileUp {
		return min(p.spec.CheckEvery, time.Second)
	}
	return max(p.spec.MinBackoff, leastGap)
}

// whenWanted is the wait while calls are being refused, after a round that took so long.
func (p *pace) whenWanted(took time.Duration) time.Duration {
	return max(aboutASecond()-took, p.spec.MinBackoff)
}

func aboutASecond() time.Duration {
	return 750*time.Millisecond + rand.N(500*time.Millisecond) //nolint:gosec // It is only jitter.
}

func (p *pace) clamp(d time.Duration) time.Duration {
	return min(max(d, p.spec.MinBackoff), p.spec.MaxBackoff)
}
