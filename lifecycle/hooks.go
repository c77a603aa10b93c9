package lifecycle

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/lifecycle/internal/fxcompat"
)

// hook is an fx.Hook of the service's.
type hook struct {
	onStart, onStop     func(context.Context) error
	startName, stopName string // function (file:line)
	origin              origin
	closesDependencies  bool // it is the conductor's own
}

// Append implements fx.Lifecycle.
func (c *conductor) Append(given fx.Hook) {
	line := caller.OfUser()
	startName, startNamed := hookName(given, "onStartName", given.OnStart)
	stopName, stopNamed := hookName(given, "onStopName", given.OnStop)
	h := &hook{
		onStart: given.OnStart, startName: fmt.Sprintf("%s (%s)", startName, line),
		onStop: given.OnStop, stopName: fmt.Sprintf("%s (%s)", stopName, line),
		origin: originOfCaller(),
	}
	if !startNamed && !stopNamed {
		// This records the functions' names, which fx's log then keeps.
		given = fx.StartStopHook(given.OnStart, given.OnStop)
	}
	if !c.add(given, h) {
		c.log().Warn("a hook was appended after the start began, and will never run: append it from a constructor or an invoke", "line", line)
	}
}

// add hands fx a hook that calls the conductor in the place of given's functions.
func (c *conductor) add(given fx.Hook, h *hook) bool {
	c.hooksMu.Lock()
	defer c.hooksMu.Unlock()
	if c.frozen {
		return false
	}
	i := len(c.hooks)
	c.hooks = append(c.hooks, h)
	if given.OnStart != nil {
		given.OnStart = func(context.Context) error { return c.startHook(i) }
	}
	if given.OnStop != nil {
		given.OnStop = func(ctx context.Context) error { return c.stopFrom(ctx, i) }
	}
	c.inner.Append(given)
	return true
}

// freeze reports whether this is the first start.
func (c *conductor) freeze() bool {
	c.hooksMu.Lock()
	defer c.hooksMu.Unlock()
	first := !c.frozen
	c.frozen = true
	return first
}

// hookName prefers the name that fx.StartHook and its like record, since they
// put the user's function inside one of fx's.
func hookName(h fx.Hook, field string, fn func(context.Context) error) (name string, recorded bool) {
	if f := reflect.ValueOf(h).FieldByName(field); f.Kind() == reflect.String && f.String() != "" {
		name, recorded = f.String(), true
	} else if fn != nil {
		name = runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name()
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(name), "()"), "-fm"), recorded
}

// origin is the function that fx was calling when a hook was appended.
type origin struct {
	function  string
	invoked   bool // by fx.Invoke
	annotated bool // by fx.Annotate, so that the graph does not know its name
}

// inGraph returns the name that the graph has for the function.
func (o origin) inGraph() string {
	if o.annotated {
		return fxcompat.Annotated
	}
	return o.function
}

func originOfCaller() origin {
	var o origin
	for frame := range caller.Frames() {
		switch name := frame.Function; {
		case name == "go.uber.org/dig.(*constructorNode).Call", name == "go.uber.org/dig.(*decoratorNode).Call":
			return o
		case name == "go.uber.org/fx.runInvoke":
			o.invoked = true
			return o
		case strings.HasPrefix(name, "go.uber.org/fx.") && strings.Contains(strings.ToLower(name), "annotat"):
			o.annotated = true
		case !strings.HasPrefix(name, "reflect.") && !strings.HasPrefix(name, "go.uber.org/"):
			o.function = name
		}
	}
	return origin{}
}
