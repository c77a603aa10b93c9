package fxcompat

import (
	"reflect"
	"regexp"
	"strings"

	"go.uber.org/fx/fxevent"
)

// Call is a function that fx.New calls: a constructor or decorator, or else an invoke.
type Call struct {
	Name    string
	Invoked bool
}

// CallObserver follows fx.New, on its goroutine. What runs between two notices is one
// function, since fx builds a function's arguments before it calls it.
type CallObserver interface {
	// Running names what runs from now on. Before fx 1.24 a constructor is not
	// announced, so the invoke that it is built for seems to be running.
	Running(Call)
	// Returned names what has run since the last notice.
	Returned(Call)
}

// ObserveCalls passes on to observer what fx tells its loggers, which go on working.
// Call it from [BeforeInvokes], and follow that module with one that has an invoke and no
// logger of its own: loggers that fx builds later are found then. It does nothing if fx's modules are not recognised.
func (a App) ObserveCalls(observer CallObserver) {
	(&callTap{observer: observer, root: fieldOf(reflect.ValueOf(a.app), "root")}).attach()
}

type callTap struct {
	observer CallObserver
	root     reflect.Value
	invoke   *Call // It is the latest invoke, and nil before the first.
}

// attach wraps the logger of each module, except one that fx has yet to build: fx
// knows that one by its type.
func (t *callTap) attach() {
	for queue := []reflect.Value{t.root}; len(queue) > 0 && queue[0].IsValid(); queue = queue[1:] {
		module := queue[0].Interface()
		log, untilBuilt := privateField[fxevent.Logger](module, "log"), privateField[fxevent.Logger](module, "fallbackLogger")
		if log == nil || untilBuilt == nil {
			return
		}
		if _, tapped := (*log).(tappedLogger); !tapped && *untilBuilt == nil {
			*log = tappedLogger{*log, t}
		}
		if children := fieldOf(queue[0], "modules"); children.Kind() == reflect.Slice {
			for _, child := range children.Seq2() {
				queue = append(queue, child)
			}
		}
	}
}

func (t *callTap) see(event fxevent.Event) {
	switch e := event.(type) {
	case *fxevent.Invoking:
		if t.invoke == nil {
			t.attach() // All loggers have been built by now.
		}
		t.invoke = &Call{Name: e.FunctionName, Invoked: true}
		t.observer.Running(*t.invoke)
	case *fxevent.Invoked:
		t.observer.Returned(Call{Name: e.FunctionName, Invoked: true})
	case *fxevent.Run:
		t.observer.Returned(Call{Name: e.Name})
		if t.invoke != nil {
			t.observer.Running(*t.invoke)
		}
	default:
		// The oldest fx that is supported lacks this type.
		if name := privateField[string](event, "Name"); name != nil && reflect.TypeOf(event).Elem().Name() == "BeforeRun" {
			t.observer.Running(Call{Name: *name})
		}
	}
}

type tappedLogger struct {
	fxevent.Logger
	tap *callTap
}

func (l tappedLogger) LogEvent(event fxevent.Event) {
	l.tap.see(event)
	l.Logger.LogEvent(event)
}

// function matches the first function in one of fx's names, which may be wrapped as
// in "fx.Annotate(example.com/shop.NewCart(), ...)", and leaves out its directory.
var function = regexp.MustCompile(`([^\s/({]+(?:\(\*[^\s/]+\)[^\s/(]+)?)\(\)`)

// ShortName returns the function's name with its package, as in "shop.NewCart".
func (c Call) ShortName() string {
	if match := function.FindStringSubmatch(c.Name); match != nil {
		return strings.TrimSuffix(match[1], "-fm")
	}
	return c.Name
}
