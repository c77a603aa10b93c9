package flags

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/leaktest"
)

// The oldest SDK that readyfx supports has only the global API, whose channels and goroutines
// must stay out of synctest's bubbles. So a goroutine of TestMain's registers each provider.
var (
	registrations = make(chan func() error)
	registered    = make(chan error)
	domains       atomic.Int64
)

func TestMain(m *testing.M) { leaktest.VerifyTestMain(registering{m}) }

type registering struct{ *testing.M }

func (m registering) Run() int {
	defer openfeature.Shutdown()
	defer close(registrations)
	go func() {
		for register := range registrations {
			registered <- register()
		}
	}()
	return m.M.Run()
}

// A trackingProvider has no events or state, which the SDK would touch from outside the bubble.
type trackingProvider interface {
	openfeature.FeatureProvider
	openfeature.Tracker
}

// clientOf returns the SDK's client for p, in a domain of its own. It may be called in a bubble.
// The SDK neither initialises p nor reads its events.
func clientOf(p trackingProvider) (*openfeature.Client, error) {
	domain := fmt.Sprint("test-", domains.Add(1))
	registrations <- func() error {
		return openfeature.SetNamedProviderAndWait(domain, &struct{ trackingProvider }{p})
	}
	return openfeature.NewClient(domain), <-registered
}
