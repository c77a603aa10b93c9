package caller

import (
	"fmt"
	"runtime"
	"testing"
)

func TestOfUser(t *testing.T) {
	_, _, line, _ := runtime.Caller(0)
	if got, want := OfUser(), fmt.Sprint("caller_test.go:", line+1); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInLibrary(t *testing.T) {
	for function, want := range map[string]bool{
		module + "deps.Critical[...]":          true,
		module + "flags.Module":                true,
		module + "examples/orders.Module":      false,
		module + "internal/lab/fleet.Run":      false,
		module[:len(module)-1] + "-app/db.New": false,
		"main.main":                            false,
	} {
		if got := InLibrary(runtime.Frame{Function: function, File: "file.go"}); got != want {
			t.Errorf("InLibrary(%s) = %v, want %v", function, got, want)
		}
	}
}
