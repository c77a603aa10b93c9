// Package flags has the signatures by which a program serves pins, and none of the behaviour.
package flags

type Config struct {
	Pins   []byte
	Domain string
}

func Module(Config) any                      { return nil }
func ModuleFrom[In any](func(In) Config) any { return nil }
