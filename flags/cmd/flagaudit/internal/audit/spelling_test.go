package audit

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// generated returns n flags and a site for each: a tenth misspelt by one edit,
// and a tenth with the wrong default.
func generated(n int) Input {
	words := strings.Fields("checkout search cart billing login export cache ranking banner invoice upload retry")
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[random.IntN(len(words))] }
	in := Input{Production: exports.Flags{}}
	for i := range n {
		key := fmt.Sprintf("%s-%s-%d-%s", word(), word(), i, word())
		in.Production[key] = exports.Flag{Outcome: exports.One(true)}
		if i%10 == 0 {
			at := random.IntN(len(key))
			key = key[:at] + "z" + key[at+1:]
		}
		in.Sites = append(in.Sites, callsites.Site{
			File: "a.go", Line: i + 1, Key: key, KeyKnown: true, Type: flagvalue.Boolean, Default: i%10 != 1, DefaultKnown: true,
		})
	}
	return in
}

func TestNearest(t *testing.T) {
	flags := generated(2000).Production
	for _, key := range []string{"new-checkout", "new-checkout-v2", "beta", "a", "größe-limit"} {
		flags[key] = exports.Flag{}
	}
	s := newSpeller(flags)
	for key, want := range map[string]string{
		"new-chekcout": "new-checkout", "NEW_CHECKOUT": "new-checkout", "mew-checkout": "new-checkout",
		"newCheckoutV3": "new-checkout-v2", "betta": "beta", "grösse-limit": "größe-limit",
		"b": "", "dark-mode": "", "": "", strings.Repeat("x", 1<<20): "",
	} {
		if got, _ := s.nearest(key); got != want {
			t.Errorf("nearest(%.20q) = %q, want %q", key, got, want)
		}
	}
}

func TestSlipsAreFoundAmongManyFlags(t *testing.T) {
	result, err := Check(generated(2000), false)
	if err != nil {
		t.Fatal(err)
	}
	suggested := 0
	for _, f := range result.Findings {
		if f.Rule == MissingKey && strings.HasPrefix(f.Remedy, "did you mean") {
			suggested++
		}
	}
	if suggested != 200 {
		t.Errorf("%d of 200 misspelt keys got a suggestion", suggested)
	}
}

// BenchmarkTenTimesTheFlags reports the cost of 10n flags over that of n, run by turns.
func BenchmarkTenTimesTheFlags(b *testing.B) {
	for _, n := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			small, large := generated(n), generated(10*n)
			cost := func(in Input, times int) time.Duration {
				start := time.Now()
				for range times {
					if _, err := Check(in, false); err != nil {
						b.Fatal(err)
					}
				}
				return time.Since(start) / time.Duration(times)
			}
			var smallCost, largeCost time.Duration
			for b.Loop() {
				smallCost += cost(small, 10)
				largeCost += cost(large, 1)
			}
			b.ReportMetric(float64(largeCost)/float64(smallCost), "ratio")
			b.ReportMetric(float64(largeCost.Microseconds())/1000/float64(b.N), "ms/10n")
		})
	}
}
