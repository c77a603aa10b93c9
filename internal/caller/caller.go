// Package caller finds the line of the user's code that called into readyfx.
package caller

import (
	"fmt"
	"iter"
	"path"
	"reflect"
	"runtime"
	"strings"
)

type anchor struct{}

// module is the prefix of our import paths. It is read from a type, so that it is right in a fork too.
var module = strings.TrimSuffix(reflect.TypeFor[anchor]().PkgPath(), "internal/caller")

// OfUser returns the file:line of the nearest caller outside the library.
func OfUser() string {
	for frame := range Frames() {
		if !InLibrary(frame) {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return "unknown"
}

// Frames yields the stack of its caller, innermost frame first.
func Frames() iter.Seq[runtime.Frame] {
	var pcs [64]uintptr
	n := runtime.Callers(2, pcs[:])
	return func(yield func(runtime.Frame) bool) {
		frames := runtime.CallersFrames(pcs[:n])
		for more := n > 0; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); !yield(frame) {
				return
			}
		}
	}
}

// InLibrary reports whether frame is readyfx's own code.
func InLibrary(frame runtime.Frame) bool {
	name, ok := strings.CutPrefix(frame.Function, module)
	return ok && !strings.HasPrefix(name, "examples/") && !strings.HasPrefix(name, "internal/lab/") &&
		!strings.HasSuffix(frame.File, "_test.go")
}
