// Package ldclient has some signatures of LaunchDarkly's SDK, and none of its behaviour.
package ldclient

import (
	"context"

	"github.com/launchdarkly/go-sdk-common/v3/ldvalue"
)

type (
	Context        struct{}
	Detail         struct{}
	LDClient       struct{}
	LDScopedClient struct{}
)

func (*LDClient) BoolVariation(string, Context, bool) (v bool, err error) { return }
func (*LDClient) IntVariationDetailCtx(context.Context, string, Context, int) (v int, d Detail, err error) {
	return
}
func (*LDClient) JSONVariation(string, Context, ldvalue.Value) (v ldvalue.Value, err error) { return }
func (*LDScopedClient) StringVariation(string, string) (v string, err error)                { return }
