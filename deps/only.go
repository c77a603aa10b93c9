package deps

import (
	"slices"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/internal/caller"
	"github.com/readyfx/readyfx/internal/watch"
)

// Only starts every dependency Off but the named ones, critical ones too. It is
// for a command that shares a service's declarations and needs few of them. By
// default all are in use, and the names of several Only options add up.
//
// Asking for the bare client of one that is left out fails fx.New, and a name
// that is not declared fails the start. The graph still builds a [Provided]
// client, and runs its hooks. The option may serve several applications.
func Only(names ...string) fx.Option {
	only := watch.Only{Names: slices.Clone(names), Declared: caller.OfUser()}
	return fx.Provide(fx.Annotated{Group: "readyfx.only", Target: func() watch.Only { return only }})
}
