package main

import "runtime/debug"

// givenMemoryLimit is that of GOMEMLIMIT, or none.
var givenMemoryLimit = debug.SetMemoryLimit(-1)

// limitMemory makes the garbage collector work harder near the 2 GiB that the
// largest exports and pin files may take.
func limitMemory() { debug.SetMemoryLimit(min(givenMemoryLimit, 1536<<20)) }

// liftMemoryLimit is for loading code, of which a large codebase may need more.
func liftMemoryLimit() { debug.SetMemoryLimit(givenMemoryLimit) }
