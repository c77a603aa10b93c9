package callsites

import (
	"go/types"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// An sdk describes a library that evaluates flags.
type sdk struct {
	vendor  string   // empty for OpenFeature
	modules []string // their paths, without a major version
	// marker is a parameter's type by which a method of anybody's interface is known
	// for one of the SDK's. Without it, a type of the SDK must implement the interface.
	marker   string
	suffixes []string // that a method's name may have after the name in its row
	methods  []method
	// ownDefaults are the SDK's functions that give a whole client other defaults.
	ownDefaults []string
	// howToSet tells users where a default goes, if that is not an argument.
	howToSet string
}

// A method is a function or method that evaluates a flag. Its first string
// parameter is the key, and its first result the value.
type method struct {
	name  string
	typ   flagvalue.Type
	reads Reading
	def   defaultRule
}

// A defaultRule says where a call has its default.
type defaultRule int

const (
	afterKey defaultRule = iota
	lastArgument
	optionOrFalse // among the options, else false
	optionOrNil
	alwaysFalse // the call cannot give one
	alwaysNil
)

var openFeature = &sdk{
	modules: []string{"github.com/open-feature/go-sdk"}, marker: "EvaluationContext",
	suffixes: []string{"Value", "ValueDetails"},
	methods: []method{
		{"Boolean", flagvalue.Boolean, ReadsType, afterKey},
		{"String", flagvalue.String, ReadsType, afterKey},
		{"Int", flagvalue.Int, ReadsType, afterKey},
		{"Float", flagvalue.Float, ReadsType, afterKey},
		{"Object", flagvalue.Object, ReadsType, afterKey},
	},
}

var sdks = []*sdk{openFeature, {
	vendor:   "LaunchDarkly",
	modules:  []string{"github.com/launchdarkly/go-server-sdk", "gopkg.in/launchdarkly/go-server-sdk"},
	suffixes: []string{"Ctx", "Detail", "DetailCtx"},
	methods: []method{
		{"BoolVariation", flagvalue.Boolean, ReadsType, lastArgument},
		{"StringVariation", flagvalue.String, ReadsType, lastArgument},
		{"MigrationVariation", flagvalue.String, ReadsType, lastArgument},
		{"IntVariation", flagvalue.Int, ReadsType, lastArgument},
		{"Float64Variation", flagvalue.Float, ReadsType, lastArgument},
		{"JSONVariation", flagvalue.Object, ReadsAnyType, lastArgument},
	},
}, {
	vendor:   "GO Feature Flag",
	modules:  []string{"github.com/thomaspoignant/go-feature-flag"},
	suffixes: []string{"Details"},
	methods: []method{
		{"BoolVariation", flagvalue.Boolean, ReadsType, lastArgument},
		{"StringVariation", flagvalue.String, ReadsType, lastArgument},
		{"IntVariation", flagvalue.Int, ReadsType, lastArgument},
		{"Float64Variation", flagvalue.Float, ReadsType, lastArgument},
		{"JSONVariation", flagvalue.Object, ReadsType, lastArgument},
		{"JSONArrayVariation", flagvalue.Object, ReadsType, lastArgument},
		{"RawVariation", flagvalue.Object, ReadsAnyType, lastArgument},
	},
}, {
	vendor:  "Unleash",
	modules: []string{"github.com/Unleash/unleash-client-go", "github.com/Unleash/unleash-go-sdk"},
	methods: []method{
		{"IsEnabled", flagvalue.Boolean, ReadsType, optionOrFalse},
		{"GetVariant", flagvalue.String, ReadsType, optionOrNil},
	},
	howToSet: "pass production's value as the call's fallback option",
}, {
	vendor:  "Flagsmith",
	modules: []string{"github.com/Flagsmith/flagsmith-go-client"},
	methods: []method{
		{"IsFeatureEnabled", flagvalue.Boolean, ReadsSwitch, alwaysFalse},
		{"GetFeatureValue", flagvalue.Object, ReadsAnyType, alwaysNil},
		{"GetFlag", "", ReadsType, alwaysNil},
	},
	ownDefaults: []string{"WithDefaultHandler", "WithOfflineHandler"},
	howToSet:    "give the client a default handler or an offline handler with production's value",
}}

// sdkAt returns the SDK whose module holds the package at path, or nil.
func sdkAt(path string) *sdk {
	for _, s := range sdks {
		for _, module := range s.modules {
			if rest, ok := strings.CutPrefix(path, module); ok && (rest == "" || rest[0] == '/' || rest[0] == '.') {
				return s
			}
		}
	}
	return nil
}

func sdkOf(obj types.Object) *sdk {
	if obj.Pkg() == nil {
		return nil
	}
	return sdkAt(obj.Pkg().Path())
}

func inSDK(obj types.Object) bool { return sdkOf(obj) != nil }

func (s *sdk) method(name string) *method {
	for i := range s.methods {
		if suffix, ok := strings.CutPrefix(name, s.methods[i].name); ok && (suffix == "" || slices.Contains(s.suffixes, suffix)) {
			return &s.methods[i]
		}
	}
	return nil
}

// An evaluator is a function of an SDK that the source refers to, or a method that
// stands for one in an interface, whoever declared that.
type evaluator struct {
	*method
	sdk *sdk
	fn  *types.Func
	key int // the key's place among the parameters
}

// evaluatorOf returns fn as an evaluator, or nil if it is none.
func (p *program) evaluatorOf(fn *types.Func) *evaluator {
	for _, s := range sdks {
		m := s.method(fn.Name())
		if m == nil {
			continue
		}
		params := slices.Collect(fn.Signature().Params().Variables())
		key := slices.IndexFunc(params, func(v *types.Var) bool { return types.Identical(v.Type(), types.Typ[types.String]) })
		var matches bool
		if s.marker != "" {
			matches = len(params) == 5 && fn.Signature().Variadic() && isOpenFeatureType(params[3].Type(), s.marker) &&
				(sdkOf(fn) == s || isAbstract(fn))
		} else {
			matches = sdkOf(fn) == s || isAbstract(fn) && p.implementedBy(s, fn)
		}
		if matches && key >= 0 {
			return &evaluator{m, s, fn, key}
		}
	}
	return nil
}

// imported returns what the packages of s that the source imports declare.
func (p *program) imported(s *sdk) []types.Object {
	objects, ok := p.sdkObjects[s]
	if ok {
		return objects
	}
	seen := map[*types.Package]bool{}
	for _, pkg := range p.packages {
		for _, imported := range pkg.Types.Imports() {
			if !seen[imported] && sdkAt(imported.Path()) == s {
				seen[imported] = true
				for _, name := range imported.Scope().Names() {
					objects = append(objects, imported.Scope().Lookup(name))
				}
			}
		}
	}
	p.sdkObjects[s] = objects
	return objects
}

func (p *program) implementedBy(s *sdk, abstract *types.Func) bool {
	return slices.ContainsFunc(p.imported(s), func(obj types.Object) bool {
		if !is[*types.TypeName](obj) {
			return false
		}
		found, _, _ := types.LookupFieldOrMethod(obj.Type(), true, nil, abstract.Name())
		method, ok := found.(*types.Func)
		return ok && p.implements(method, abstract)
	})
}

// isProviderMethod reports whether fn answers the OpenFeature SDK, which is no
// evaluation of the user's even if it asks another client.
func isProviderMethod(fn *types.Func) bool {
	name, ok := strings.CutSuffix(fn.Name(), "Evaluation")
	sig := fn.Signature()
	if !ok || openFeature.method(name) == nil || sig.Recv() == nil || sig.Params().Len() != 4 {
		return false
	}
	return isOpenFeatureType(sig.Params().At(3).Type(), "FlattenedContext")
}

func isOpenFeatureType(t types.Type, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && sdkOf(named.Obj()) == openFeature
}

// isAbstract reports whether fn is a method of an interface.
func isAbstract(fn *types.Func) bool {
	recv := fn.Signature().Recv()
	return recv != nil && types.IsInterface(recv.Type())
}
