//go:build long

package soak

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/readyfx/readyfx/internal/lab/conformance"
)

// A gauge is something that the process uses. That takes in the proxies and the
// embedded servers, whose share also grows if a client leaves a connection open.
type gauge struct {
	name    string
	slack   int // for pools, which refill to different sizes after an outage
	read    func() int
	samples []int
}

func newGauges(t *testing.T) []*gauge {
	return []*gauge{
		{name: "live heap, KiB", slack: 2048, read: liveHeapKiB},
		{name: "goroutines", slack: 80, read: runtime.NumGoroutine},
		{name: "sockets", slack: 30, read: func() int { return openSockets(t) }},
	}
}

func liveHeapKiB() int {
	runtime.GC()
	runtime.GC() // a sync.Pool takes two
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc / 1024)
}

func openSockets(t *testing.T) int {
	const descriptors = "/dev/fd"
	entries, err := os.ReadDir(descriptors)
	conformance.Must(t, err)
	return len(slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		info, err := os.Stat(filepath.Join(descriptors, entry.Name()))
		return err != nil || info.Mode()&fs.ModeSocket == 0
	}))
}

// floors returns the lowest sample of each third of the run: a leak raises the
// floor, and a pool that fills for a while does not.
func (g *gauge) floors() (first, middle, last int) {
	third := len(g.samples) / 3
	return slices.Min(g.samples[:third]), slices.Min(g.samples[third : 2*third]), slices.Min(g.samples[2*third:])
}

func (g *gauge) grew() bool {
	first, _, last := g.floors()
	return last > first+g.slack
}

func (g *gauge) wantFlat(t *testing.T) {
	first, middle, last := g.floors()
	t.Logf("%s: lowest in each third %d, %d, %d; peak %d", g.name, first, middle, last, slices.Max(g.samples))
	if g.grew() {
		t.Errorf("%s grew from %d to %d, by more than %d: %v", g.name, first, last, g.slack, g.samples)
	}
}

func TestAGaugeTellsALeakFromAPoolThatFills(t *testing.T) {
	leak := gauge{slack: 5, samples: []int{10, 11, 12, 13, 14, 15, 16, 17, 18}}
	pool := gauge{slack: 5, samples: []int{10, 30, 12, 40, 40, 40, 50, 15, 60}}
	if !leak.grew() || pool.grew() {
		t.Errorf("a leak grew: %t; a pool grew: %t", leak.grew(), pool.grew())
	}
}
