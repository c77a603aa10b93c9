// Package parallel lets tests that mostly wait run at once. By default, go test runs
// only as many as there are cores.
package parallel

import (
	"flag"
	"strconv"
)

// Allow makes n the default of go test's -parallel. Call it from TestMain, before m.Run.
func Allow(n int) {
	if err := flag.Set("test.parallel", strconv.Itoa(n)); err != nil {
		panic(err)
	}
}
