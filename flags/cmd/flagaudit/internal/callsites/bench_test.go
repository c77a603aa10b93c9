//go:build linux

package callsites_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/tools/go/packages"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
)

// unit is 25 lines with two sites, one behind an interface and two wrappers.
const unit = `
type order@ struct {
	id    int
	items map[string]int
}

const key@, limit@ = "#-limit-@", @

var toggle@ = toggles.Must("#-toggle-@")

func (o *order@) total(flags toggles.Flags, names []string) int {
	sum := o.id
	for i, name := range names {
		if count, ok := o.items[name]; ok && strings.HasPrefix(name, "a") {
			sum += count * i
		}
	}
	if flags.On(toggle@) {
		sum = min(sum, toggles.Limit(key@, limit@))
	}
	return sum
}

func Total@(flags toggles.Flags) int {
	return (&order@{id: @}).total(flags, nil) }
`

const toggles = `package p
import "context"
import "github.com/open-feature/go-sdk/openfeature"
var ctx = context.Background()
var ec openfeature.EvaluationContext
var c = openfeature.NewClient("")
type Name struct{ text string }
func Must(text string) Name { return Name{text} }
func (n Name) String() string { return n.text }
type Flags interface{ On(Name) bool; Known(Name) bool }
type service struct{}
func (s service) On(n Name) bool { return s.on(n.String(), false) }
func (service) on(key string, def bool) bool { return c.Boolean(ctx, key, def, ec) }
func (service) Known(n Name) bool { return n.text != "" }
func Clamp(key string, n int) int { return min(len(key), n) }
func Limit(key string, def int) int { return int(c.Int(ctx, key, int64(def), ec)) }
`

const unitLines, unitsPerFile, filesPerPackage = 25, 20, 5

// withoutSites makes a unit call lookalikes that evaluate nothing.
var withoutSites = strings.NewReplacer("flags.On(", "flags.Known(", "toggles.Limit(", "toggles.Clamp(")

func generate(b *testing.B, lines, unitsPerEvaluation int) (dir string, sites int) {
	files := map[string]string{"toggles/toggles.go": toggles}
	for i := range lines / unitLines {
		pkg := fmt.Sprint("p", i/unitsPerFile/filesPerPackage)
		name := fmt.Sprintf("%s/f%d.go", pkg, i/unitsPerFile)
		if files[name] == "" {
			files[name] = "package " + pkg + "\nimport \"strings\"\nimport toggles \"example.com/p/toggles\"\n"
		}
		text := strings.NewReplacer("@", fmt.Sprint(i), "#", pkg).Replace(unit)
		if i%unitsPerEvaluation == 0 {
			sites += 2
		} else {
			text = withoutSites.Replace(text)
		}
		files[name] += text
	}
	return moduleUsing(b, "testdata/sdk", files), sites
}

// BenchmarkFind reports the time of Find over that of go/packages on 250,000 lines
// (the target is 1.5), and over its own on 25,000 (12), and the process's peak
// memory (1,536 MiB). It takes the best time of each, with a warm build cache.
func BenchmarkFind(b *testing.B) {
	b.Run("1000 sites", func(b *testing.B) { benchmarkFind(b, 20) })
	b.Run("20000 sites", func(b *testing.B) { benchmarkFind(b, 1) })
}

func benchmarkFind(b *testing.B, unitsPerEvaluation int) {
	large, largeSites := generate(b, 250_000, unitsPerEvaluation)
	small, smallSites := generate(b, 25_000, unitsPerEvaluation)
	audit := func(dir string, want int) {
		if got := len(find(b, callsites.Config{Dir: dir})); got != want {
			b.Fatalf("got %d sites, want %d", got, want)
		}
	}
	steps := []func(){
		func() { audit(large, largeSites) },
		func() { audit(small, smallSites) },
		func() {
			pkgs, err := packages.Load(&packages.Config{Dir: large, Env: append(os.Environ(), offline...), Mode: packages.LoadSyntax}, "./...")
			if err != nil || packages.PrintErrors(pkgs) > 0 {
				b.Fatal("loading failed: ", err)
			}
		},
	}
	steps[0]()
	steps[1]()
	best := []time.Duration{time.Hour, time.Hour, time.Hour}
	leastCPU := slices.Clone(best)
	for b.Loop() {
		for i, step := range steps {
			runtime.GC()
			start, used := time.Now(), cpuTime(b)
			step()
			best[i], leastCPU[i] = min(best[i], time.Since(start)), min(leastCPU[i], cpuTime(b)-used)
		}
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(best[0].Seconds(), "s/find")
	b.ReportMetric(best[0].Seconds()/best[2].Seconds(), "x-go/packages")
	b.ReportMetric(leastCPU[0].Seconds(), "cpu-s/find")
	b.ReportMetric(leastCPU[0].Seconds()/leastCPU[2].Seconds(), "x-go/packages-cpu")
	b.ReportMetric(best[0].Seconds()/best[1].Seconds(), "x-tenth-the-code")
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
}

// cpuTime returns what this process and the go commands that it ran have used.
// Other load on the machine changes it less than it does the time on the clock.
func cpuTime(b *testing.B) (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if err := syscall.Getrusage(who, &usage); err != nil {
			b.Fatal(err)
		}
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}
