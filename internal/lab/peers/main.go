// Command peers compares readyfx with the libraries that it replaces or builds
// on, and prints each figure with its target as Markdown.
//
//	go run ./internal/lab/peers
//
// A missed target is marked and does not fail the command, since times depend on
// the machine. A wrong answer from either side does. docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"time"
)

// A section is one table of the report.
type section struct {
	name    string
	measure func(*lab)
}

// Idle cost comes first, while the runtime has no spare goroutines to reuse.
var sections = []section{
	{"idle", measureIdle},
	{"probe", measureProbes},
	{"start", measureStart},
	{"calls", measureCalls},
	{"rpc", measureRPC},
	{"redis", measureRedis},
	{"sql", measureSQL},
	{"overload", measureOverload},
	{"wrap", measureWrap},
	{"flags", measureFlags},
}

func main() {
	only := flag.String("only", "", "run the sections that match this `regexp`: idle, probe, start, calls, rpc, redis, sql, overload, wrap, flags")
	each := flag.Duration("time", time.Second, "the least time to spend on each comparison")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	chart := flag.String("chart", "", "draw the overload section in this SVG `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	size := effort{duration: *each, rounds: 15, dependencies: []int{1, 10, 100, 1000}, overload: 12 * time.Second, chart: *chart}
	if err := profiled(*profile, func() error { return run(os.Stdout, *only, size) }); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func profiled(path string, fn func() error) error {
	if path == "" {
		return fn()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return fn()
}

func run(out io.Writer, only string, size effort) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	fmt.Fprintf(out, "%s, %s/%s, GOMAXPROCS %d; many goroutines are %d\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), crowd())
	report := &report{out: out}
	for _, s := range sections {
		if chosen.MatchString(s.name) {
			report.begin(s.name)
			if err := runSection(s, size, report); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	if report.targets == 0 {
		return fmt.Errorf("-only %q matches no section: -help lists them", only)
	}
	fmt.Fprintf(out, "\n%d of %d targets hold\n", report.targets-report.misses, report.targets)
	return nil
}
