package flags

import (
	"context"
	"fmt"

	"github.com/open-feature/go-sdk/openfeature"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/testhooks"
)

type connectorInputs struct {
	fx.In
	Config Config
	Stubs  []*testhooks.Stub `group:"readyfx.stubs"`
}

// provideConnector puts a test's drill.Stub in the place of Config.Provider.
func provideConnector(in connectorInputs) (*connector, error) {
	for _, stub := range in.Stubs {
		if stub.Name != dependencyName {
			continue
		}
		stub.Taken = true
		provider, fits := stub.Client.Interface().(openfeature.FeatureProvider)
		if !fits {
			return nil, fmt.Errorf("drill.Stub (%s): dependency %q needs an openfeature.FeatureProvider, and got a %v: pass one, such as memprovider's",
				stub.Declared, dependencyName, stub.Client.Type())
		}
		in.Config.Provider = func(context.Context) (openfeature.FeatureProvider, error) { return provider, nil }
	}
	return newConnector(in.Config), nil
}
