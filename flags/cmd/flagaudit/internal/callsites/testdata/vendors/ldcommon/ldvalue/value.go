// Package ldvalue has some signatures of LaunchDarkly's JSON values.
package ldvalue

type Value struct{}

func Null() (v Value)               { return }
func String(string) (v Value)       { return }
func FromJSONMarshal(any) (v Value) { return }
func Parse([]byte) (v Value)        { return }
