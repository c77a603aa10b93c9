// Package leaktest checks for leaked goroutines in the tests that link OpenFeature's SDK.
package leaktest

import "go.uber.org/goleak"

// eventLoop starts when an SDK before version 1.18 is imported, and nothing ends it.
const eventLoop = "github.com/open-feature/go-sdk/openfeature.(*eventExecutor).startEventListener.func1.1"

// VerifyTestMain is goleak's, but overlooks the event loop of an old SDK.
func VerifyTestMain(m goleak.TestingM) { goleak.VerifyTestMain(m, goleak.IgnoreTopFunction(eventLoop)) }
