package callsites

import (
	"go/types"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

const sdkModule = "github.com/open-feature/go-sdk"

var sdkPaths = []string{sdkModule + "/openfeature", sdkModule + "/pkg/openfeature"}

// The places of the key and the default among an evaluation's parameters.
const (
	keyParam     = 1
	defaultParam = 2
)

var typeByMethod = map[string]flagvalue.Type{
	"Boolean": flagvalue.Boolean, "String": flagvalue.String, "Int": flagvalue.Int,
	"Float": flagvalue.Float, "Object": flagvalue.Object,
}

// evaluationType returns the type that fn evaluates, if it is one of the client's
// fifteen methods or stands for one in an interface, whoever declared that.
func evaluationType(fn *types.Func) (flagvalue.Type, bool) {
	name := fn.Name()
	if short, ok := strings.CutSuffix(name, "ValueDetails"); ok {
		name = short
	} else {
		name = strings.TrimSuffix(name, "Value")
	}
	typ, ok := typeByMethod[name]
	sig := fn.Signature()
	if !ok || sig.Recv() == nil || sig.Params().Len() != 5 || !sig.Variadic() {
		return "", false
	}
	return typ, isSDKType(sig.Params().At(3).Type(), "EvaluationContext") && (inSDK(fn) || isAbstract(fn))
}

// isProviderMethod reports whether fn answers the SDK, which is no evaluation of
// the user's even if it asks another client.
func isProviderMethod(fn *types.Func) bool {
	name, ok := strings.CutSuffix(fn.Name(), "Evaluation")
	sig := fn.Signature()
	if !ok || typeByMethod[name] == "" || sig.Recv() == nil || sig.Params().Len() != 4 {
		return false
	}
	return isSDKType(sig.Params().At(3).Type(), "FlattenedContext")
}

func isSDKType(t types.Type, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && inSDK(named.Obj())
}

func inSDK(obj types.Object) bool {
	return obj.Pkg() != nil && slices.Contains(sdkPaths, obj.Pkg().Path())
}

// isAbstract reports whether fn is a method of an interface.
func isAbstract(fn *types.Func) bool {
	recv := fn.Signature().Recv()
	return recv != nil && types.IsInterface(recv.Type())
}
