package drill

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/readyfx/readyfx/internal/caller"
)

// A scenario's goroutines are told from those of other tests by a profiler label,
// which each goroutine passes on to those that it starts.
const labelKey = "readyfx.drill"

type label string

// goLabelled runs fn on a goroutine that has the label.
func (l label) goLabelled(fn func()) {
	go pprof.Do(context.Background(), pprof.Labels(labelKey, string(l)), func(context.Context) { fn() })
}

// stacks returns the distinct stacks of the scenario's goroutines. It fails the
// scenario if they cannot be read, which would otherwise look like there being none.
func (sc *scenario) stacks() []stack {
	profile := make(chan string)
	profilerLabel.goLabelled(func() { profile <- goroutineProfile() })
	stacks, err := sc.label.stacksIn(<-profile)
	if err != nil {
		sc.failf("%v", err)
	}
	return stacks
}

// profilerLabel is on the goroutine that takes a profile, which must be in it.
const profilerLabel label = "profiler"

func goroutineProfile() string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // A Builder cannot fail.
	return profile.String()
}

// stacksIn returns the stacks that have the label. Go does not promise the text
// of a profile, so it first looks for the goroutine that took this one.
func (l label) stacksIn(profile string) ([]stack, error) {
	profiler := runtime.FuncForPC(reflect.ValueOf(goroutineProfile).Pointer()).Name()
	isProfiler := func(frame runtime.Frame) bool { return frame.Function == profiler && frame.Line > 0 }
	if !slices.ContainsFunc(slices.Concat(profilerLabel.parse(profile)...), isProfiler) {
		return nil, fmt.Errorf("the drill does not find its own goroutine in the goroutine profile of %s, and so cannot see what is blocked or left running: upgrade readyfx, or test with an earlier Go",
			runtime.Version())
	}
	return l.parse(profile), nil
}

func (l label) parse(profile string) (stacks []stack) {
	for record := range strings.SplitSeq(profile, "\n\n") {
		if !strings.Contains(record, fmt.Sprintf("%q:%q", labelKey, l)) {
			continue
		}
		var s stack
		for line := range strings.Lines(record) {
			// A frame's line has "#", the address, function+offset and file:line, padded with tabs.
			cells := strings.FieldsFunc(strings.TrimSpace(line), func(r rune) bool { return r == '\t' })
			if len(cells) != 4 {
				continue
			}
			function, _, _ := strings.Cut(cells[2], "+0x")
			colon := max(strings.LastIndexByte(cells[3], ':'), 0)
			number, _ := strconv.Atoi(cells[3][colon+1:]) // It is zero if unknown.
			s = append(s, runtime.Frame{Function: function, File: cells[3][:colon], Line: number})
		}
		stacks = append(stacks, s)
	}
	return stacks
}

// stack runs from the inside out.
type stack []runtime.Frame

var runHookName = reflect.TypeFor[injector]().PkgPath() + ".(*injector).RunHook"

func entersStep(frame runtime.Frame) bool {
	return frame.Function == runHookName || strings.HasPrefix(frame.Function, "go.uber.org/dig.")
}

// boots reports whether it is the stack of a constructor, an invoke or an OnStart hook.
func (s stack) boots() bool { return slices.ContainsFunc(s, entersStep) }

// step returns the frames of the constructor, invoke or hook, less fx's and ours.
func (s stack) step() stack {
	return slices.DeleteFunc(slices.Clone(s[:max(slices.IndexFunc(s, entersStep), 0)]), func(frame runtime.Frame) bool {
		return caller.InLibrary(frame) || strings.HasPrefix(frame.Function, "reflect.") || strings.HasPrefix(frame.Function, "go.uber.org/fx")
	})
}

// accepts reports whether the goroutine is serving a listener.
func (s stack) accepts() bool {
	return slices.ContainsFunc(s, func(frame runtime.Frame) bool { return frame.Function == "net.(*netFD).accept" })
}

// own returns the frames that are in the module under test.
func (s stack) own() stack {
	return slices.DeleteFunc(slices.Clone(s), func(frame runtime.Frame) bool {
		rest, inModule := strings.CutPrefix(frame.Function, mainModule())
		inModule = inModule && strings.IndexAny(rest, "./") == 0
		return caller.InLibrary(frame) || !inModule && !strings.HasSuffix(frame.File, "_test.go")
	})
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path != "" {
		return info.Main.Path
	}
	return "command-line-arguments"
})

func (s stack) outermost() runtime.Frame { return s[len(s)-1] }

func placeOf(frame runtime.Frame) string {
	return place(frame.Function, fmt.Sprintf("%s:%d", frame.File, frame.Line))
}

// place is how errors name code: package.function (file:line).
func place(function, line string) string {
	return fmt.Sprintf("%s (%s)", path.Base(function), path.Base(line))
}
