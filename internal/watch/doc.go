// Package watch connects, checks and closes declared dependencies. Package
// deps is its public face, and package lifecycle tells it when to start, drain
// and close.
//
// A Dependency has at most one watcher goroutine, which makes each driver call
// on a goroutine of its own so that it can walk away from a hung one. Calls
// reach a client through a Session, without a lock.
//
// A Decorator, which the registry's owner supplies, may wrap each Driver. That is
// how package drill puts in its stubs and faults.
//
// No driver function or subscriber runs under a lock. The tests are in package deps.
package watch
