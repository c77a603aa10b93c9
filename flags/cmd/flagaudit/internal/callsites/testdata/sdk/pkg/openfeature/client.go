// Package openfeature has the signatures of the SDK's client, and none of its behaviour.
package openfeature

import "context"

type (
	EvaluationContext struct{}
	FlattenedContext  map[string]any
	Option            func()
	Details           struct{}
	Client            struct{}
)

type FeatureProvider interface {
	BooleanEvaluation(ctx context.Context, key string, def bool, flat FlattenedContext) Details
}

type IClient interface {
	BooleanValue(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) (bool, error)
}

func NewClient(string) *Client { return new(Client) }

func (*Client) BooleanValue(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) (bool, error) {
	return def, nil
}
