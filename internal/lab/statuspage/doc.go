// Package statuspage tests the admin port's page in headless Chromium.
//
// To draw docs/images/status.png again, run this in internal/lab:
//
//	go test -tags long ./statuspage -run TestDegradedService -update
//
// The tests run only with -tags long.
// With -artifacts, the tests keep a screenshot of each state that they visit.
package statuspage
