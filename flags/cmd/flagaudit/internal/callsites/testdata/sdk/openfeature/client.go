// Package openfeature has the signatures of the SDK's client, and none of its behaviour.
package openfeature

import "context"

type (
	EvaluationContext struct{}
	FlattenedContext  map[string]any
	Option            func()
	Details           struct{ Value, Reason, ErrorCode any }
	Client            struct{}
)

type FeatureProvider interface {
	BooleanEvaluation(ctx context.Context, key string, def bool, flat FlattenedContext) Details
}

type IClient interface {
	Boolean(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) bool
	BooleanValue(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) (bool, error)
	BooleanValueDetails(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) (Details, error)
	String(ctx context.Context, key string, def string, ec EvaluationContext, opts ...Option) string
	StringValue(ctx context.Context, key string, def string, ec EvaluationContext, opts ...Option) (string, error)
	StringValueDetails(ctx context.Context, key string, def string, ec EvaluationContext, opts ...Option) (Details, error)
	Int(ctx context.Context, key string, def int64, ec EvaluationContext, opts ...Option) int64
	IntValue(ctx context.Context, key string, def int64, ec EvaluationContext, opts ...Option) (int64, error)
	IntValueDetails(ctx context.Context, key string, def int64, ec EvaluationContext, opts ...Option) (Details, error)
	Float(ctx context.Context, key string, def float64, ec EvaluationContext, opts ...Option) float64
	FloatValue(ctx context.Context, key string, def float64, ec EvaluationContext, opts ...Option) (float64, error)
	FloatValueDetails(ctx context.Context, key string, def float64, ec EvaluationContext, opts ...Option) (Details, error)
	Object(ctx context.Context, key string, def any, ec EvaluationContext, opts ...Option) any
	ObjectValue(ctx context.Context, key string, def any, ec EvaluationContext, opts ...Option) (any, error)
	ObjectValueDetails(ctx context.Context, key string, def any, ec EvaluationContext, opts ...Option) (Details, error)
}

func SetProviderAndWait(FeatureProvider) error { return nil }

func SetNamedProviderAndWait(string, any) error { return nil }

func NewClient(string) *Client { return new(Client) }

func (*Client) State() string { return "" }

func (*Client) Boolean(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) bool {
	return def
}

func (*Client) BooleanValue(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) (bool, error) {
	return def, nil
}

func (*Client) BooleanValueDetails(ctx context.Context, key string, def bool, ec EvaluationContext, opts ...Option) (Details, error) {
	return Details{}, nil
}

func (*Client) String(ctx context.Context, key string, def string, ec EvaluationContext, opts ...Option) string {
	return def
}

func (*Client) StringValue(ctx context.Context, key string, def string, ec EvaluationContext, opts ...Option) (string, error) {
	return def, nil
}

func (*Client) StringValueDetails(ctx context.Context, key string, def string, ec EvaluationContext, opts ...Option) (Details, error) {
	return Details{}, nil
}

func (*Client) Int(ctx context.Context, key string, def int64, ec EvaluationContext, opts ...Option) int64 {
	return def
}

func (*Client) IntValue(ctx context.Context, key string, def int64, ec EvaluationContext, opts ...Option) (int64, error) {
	return def, nil
}

func (*Client) IntValueDetails(ctx context.Context, key string, def int64, ec EvaluationContext, opts ...Option) (Details, error) {
	return Details{}, nil
}

func (*Client) Float(ctx context.Context, key string, def float64, ec EvaluationContext, opts ...Option) float64 {
	return def
}

func (*Client) FloatValue(ctx context.Context, key string, def float64, ec EvaluationContext, opts ...Option) (float64, error) {
	return def, nil
}

func (*Client) FloatValueDetails(ctx context.Context, key string, def float64, ec EvaluationContext, opts ...Option) (Details, error) {
	return Details{}, nil
}

func (*Client) Object(ctx context.Context, key string, def any, ec EvaluationContext, opts ...Option) any {
	return def
}

func (*Client) ObjectValue(ctx context.Context, key string, def any, ec EvaluationContext, opts ...Option) (any, error) {
	return def, nil
}

func (*Client) ObjectValueDetails(ctx context.Context, key string, def any, ec EvaluationContext, opts ...Option) (Details, error) {
	return Details{}, nil
}
