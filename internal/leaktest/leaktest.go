// Package leaktest checks for leaked goroutines in the tests that link OpenFeature's SDK.
package leaktest

import "go.uber.org/goleak"

// Before version 1.18, openfeature.Shutdown ends neither the SDK's event loop nor its reader
// of a provider's events.
const (
	executor    = "github.com/open-feature/go-sdk/openfeature.(*eventExecutor)."
	eventLoop   = executor + "startEventListener.func1.1"
	eventReader = executor + "startListeningAndShutdownOld.func1"
)

// VerifyTestMain is goleak's, but overlooks the goroutines that an old SDK leaves.
func VerifyTestMain(m goleak.TestingM) {
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction(eventLoop), goleak.IgnoreTopFunction(eventReader))
}
