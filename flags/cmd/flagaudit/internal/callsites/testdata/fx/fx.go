// Package fx has the signatures by which a program provides a value under a name, and none of the behaviour.
package fx

import "go.uber.org/dig"

type (
	In  = dig.In
	Out = dig.Out
)

func Provide(...any) any       { return nil }
func Supply(...any) any        { return nil }
func Annotate(any, ...any) any { return nil }
func ResultTags(...string) any { return nil }
func ParamTags(...string) any  { return nil }
