// Package drivers takes every driver through one outage of a real or in-process server. They
// share a test binary, so that their waits overlap in an ordinary go test.
//
// Each driver's whole suite is in a folder below, and runs with go test -tags long.
package drivers
