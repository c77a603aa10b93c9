// Package openfeature has a few of the SDK's signatures. It imports nothing, so that
// the go command need not look at the standard library to load code that uses it.
package openfeature

type (
	Context           interface{ Err() error }
	EvaluationContext struct{}
	Option            func()
	Client            struct{}
	EvaluationAPI     struct{}
)

type IClient interface {
	Boolean(Context, string, bool, EvaluationContext, ...Option) bool
}

func SetProviderAndWait(any) error              { return nil }
func SetNamedProviderAndWait(string, any) error { return nil }
func NewClient(string) *Client                  { return nil }
func NewDefaultClient() *Client                 { return nil }

func (*EvaluationAPI) SetProvider(any) error { return nil }
func (*EvaluationAPI) NewClient() *Client    { return nil }

func (*Client) AddHooks(...any) {}

func (*Client) Boolean(Context, string, bool, EvaluationContext, ...Option) (_ bool)    { return }
func (*Client) Int(Context, string, int64, EvaluationContext, ...Option) (_ int64)      { return }
func (*Client) String(Context, string, string, EvaluationContext, ...Option) (_ string) { return }

func (*Client) BooleanValue(Context, string, bool, EvaluationContext, ...Option) (_ bool, _ error) {
	return
}
