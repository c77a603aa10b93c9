// Package flagsmith has some signatures of Flagsmith's SDK, and none of its behaviour.
package flagsmith

type (
	Flag   struct{}
	Flags  struct{}
	Option func()
)

func WithDefaultHandler(func(string) (Flag, error)) Option  { return nil }
func (*Flags) IsFeatureEnabled(string) (on bool, err error) { return }
func (*Flags) GetFeatureValue(string) (v any, err error)    { return }
func (*Flags) GetFlag(string) (f Flag, err error)           { return }
