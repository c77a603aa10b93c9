package callsites

import "github.com/readyfx/readyfx/flags/internal/flagvalue"

// Config says which code to search.
type Config struct {
	Dir      string            // where patterns are resolved; empty is the working directory
	Patterns []string          // as for go build; none is every package under Dir, in every module of a workspace
	Tags     []string          // build tags
	Env      []string          // added to the go command's environment
	Modules  []string          // the folders of the main modules, if the caller has asked the go command already
	Progress func(step string) // told of each step of a long load; may be nil

	// Shared says that modules outside this search import its packages, and may read their literals.
	Shared bool
	// Imported, unless it is nil, gathers by import path how the programs of this search
	// serve pins to the packages of other modules.
	Imported map[string]Supply
}

// A Site is a call that supplies a flag's key. A call that evaluates several
// keys, or one key with several types or defaults, gives a Site for each.
type Site struct {
	File         string // absolute
	Line, Column int    // from 1; Column counts UTF-16 code units, as editors and SARIF do

	Key      string
	KeyKnown bool
	Type     flagvalue.Type // empty if it is chosen at run time

	Default      flagvalue.Value // nil also for an object default of nil
	DefaultKnown bool

	// Unresolved says why the key, type or default is not known.
	Unresolved string
	// Ignored is the reason that an ignore directive gives.
	Ignored string
	// Literal is where the default is written, if it may be rewritten: in a file
	// of the user's that is not generated, and read by nothing but this key's sites.
	Literal *Literal

	// OnError holds what the code uses in place of the default when the evaluation
	// returns an error.
	OnError []SecondFallback

	// Vendor names the SDK, if that is not OpenFeature's. Pins do not serve such a call.
	Vendor string
	// HowToSet says where that SDK takes a default, if not as an argument.
	HowToSet string
	Reads    Reading

	// Package is the import path of the call's package.
	Package string
	// Supply is that of the package and the call's client, and the zero value for a vendor's call.
	Supply
}

// A Reading says what a call reads of its flag.
type Reading int

// The readings.
const (
	ReadsType    Reading = iota // the value, if that is of the call's type
	ReadsAnyType                // the value, whatever its type
	ReadsSwitch                 // whether the flag is enabled, whatever its value
)

// A SecondFallback is what the code puts in the place of a failed evaluation's value.
type SecondFallback struct {
	File string // absolute
	Line int

	Value      flagvalue.Value
	Unresolved string   // why Value is not known
	Literal    *Literal // as in a Site
	// Skipped says that the evaluation is not made at all, since its client is nil or not ready.
	Skipped bool
}

// A Literal is the source text of a default.
type Literal struct {
	File       string // absolute
	Start, End int    // byte offsets
	Text       string // what stands there, to notice a file that has changed since
	// GoType is the narrowest type that the value passes through, by its
	// underlying name: "bool", "string", "int32", "float64" and so on, or
	// "map[string]any", "[]any" or "any".
	GoType string
	// Names are those of the declarations through which other code could read it.
	Names []string
}
