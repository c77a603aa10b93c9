package fxcompat

import (
	"context"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
)

// HookNames returns the short names of a hook's functions. It prefers the names
// that fx.StartHook and its like record, since they put the user's function inside
// one of fx's, and reports whether there were any.
func HookNames(hook fx.Hook) (onStart, onStop string, recorded bool) {
	nameOf := func(field string, fn func(context.Context) error) (name string) {
		if private := privateField[string](&hook, field); private != nil && *private != "" {
			name, recorded = *private, true
		} else if fn != nil {
			name = runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name()
		}
		return strings.TrimSuffix(strings.TrimSuffix(path.Base(name), "()"), "-fm")
	}
	onStart, onStop = nameOf("onStartName", hook.OnStart), nameOf("onStopName", hook.OnStop)
	return onStart, onStop, recorded
}

// Origin is the function that fx was calling when a hook was appended. Its zero
// value means that this is unknown.
type Origin struct {
	Function  string
	Invoked   bool // The function was given to fx.Invoke.
	annotated bool // The function is under fx.Annotate, so the graph does not know its name.
}

// InGraph returns the name that the [Graph] has for the function.
func (o Origin) InGraph() string {
	if o.annotated {
		return annotatedName
	}
	return o.Function
}

// OriginOfCaller returns the origin of a hook that its caller is appending.
func OriginOfCaller() Origin {
	if !stackIsReadable() {
		return Origin{}
	}
	return readStack()
}

// stackIsReadable tries readStack once on an application of its own. After a
// change to dig's frames, a constructor would otherwise pass for the invoke that
// caused it to be called.
var stackIsReadable = sync.OnceValue(func() bool {
	var built, decorated, invoked Origin
	app := fx.New(fx.NopLogger,
		fx.Provide(func() bool { built = readStack(); return true }),
		fx.Decorate(func(value bool) bool { decorated = readStack(); return value }),
		fx.Invoke(func(bool) { invoked = readStack() }))
	isConstructor := func(o Origin) bool { return o.Function != "" && !o.Invoked && o.Function != invoked.Function }
	return app.Err() == nil && invoked.Invoked && isConstructor(built) && isConstructor(decorated)
})

func readStack() Origin {
	var o Origin
	for frame := range caller.Frames() {
		switch name := frame.Function; {
		case name == "go.uber.org/dig.(*constructorNode).Call", name == "go.uber.org/dig.(*decoratorNode).Call":
			return o
		case name == "go.uber.org/fx.runInvoke":
			o.Invoked = true
			return o
		case strings.HasPrefix(name, "go.uber.org/fx.") && strings.Contains(strings.ToLower(name), "annotat"):
			o.annotated = true
		case !strings.HasPrefix(name, "reflect.") && !strings.HasPrefix(name, "go.uber.org/"):
			o.Function = name
		}
	}
	return Origin{}
}
