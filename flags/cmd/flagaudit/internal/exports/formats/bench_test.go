package formats_test

import (
	"testing"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
)

// BenchmarkTenTimesTheFlags reports what 20,000 flags cost as a multiple of what
// 2,000 cost. The target is at most 12.
func BenchmarkTenTimesTheFlags(b *testing.B) {
	const few, factor = 2000, 10
	for _, f := range fixtures {
		b.Run(f.name(), func(b *testing.B) {
			small, large := []byte(f.with(few)), []byte(f.with(factor*few))
			var smallTime, largeTime time.Duration
			for b.Loop() {
				for range factor {
					smallTime += timeRead(b, small, few)
				}
				largeTime += timeRead(b, large, factor*few)
			}
			b.ReportMetric(factor*float64(largeTime)/float64(smallTime), "times")
			b.ReportMetric(float64(largeTime.Microseconds())/float64(b.N*factor*few), "µs/flag")
		})
	}
}

func timeRead(b *testing.B, data []byte, want int) time.Duration {
	b.Helper()
	start := time.Now()
	flags, _, err := formats.Read([][]byte{data}, "", exports.Options{})
	if err != nil || len(flags) != want {
		b.Fatalf("got %d flags, %v, want %d", len(flags), err, want)
	}
	return time.Since(start)
}
