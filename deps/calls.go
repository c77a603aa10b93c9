package deps

import (
	"context"
	"time"

	"github.com/readyfx/readyfx/internal/watch"
)

// Calls is where a driver reports what the service's own calls to a client show. A
// check can fail while calls work, as after a rotated password, and pass while they
// fail, as on a demoted primary, so the status follows both. [Driver.Watch] is given
// one for each client. It is safe for concurrent use, and its methods do not block.
type Calls watch.Calls

// Record notes a call that began at began, and has just ended under ctx. err is
//
//   - nil if the server replied, even with a verdict such as "no rows";
//   - marked by [Warn] if it refused one kind of command, as a read-only one does;
//   - otherwise the dependency's fault: the transport's, a timeout, or a server that
//     cannot serve. It is disregarded if the caller gave up quickly.
//
// Leave out the calls that never went to the server, and streams that their caller
// ended. A call under the context of Dial, Check, Recover or Close is ignored.
func (c *Calls) Record(ctx context.Context, began time.Time, err error) {
	(*watch.Calls)(c).Record(ctx, began, err)
}

// CheckSoon brings the next check forward, as when the client has lost its connection
// or has reconnected. However often it is called, checks keep their least distance.
func (c *Calls) CheckSoon() { (*watch.Calls)(c).CheckSoon() }

// Warn marks the error of a Check that found the dependency working, but in trouble.
// The dependency is Up, with err as its [Status.Warning] until the next check.
// Warn(nil) is nil.
func Warn(err error) error { return watch.Warning(err) }

// Unfit marks the error of a Check that the server answered with a no, such as a
// standby where a primary is required. Successful calls keep a dependency Up against
// any other failed check, but not against this one. Unfit(nil) is nil.
func Unfit(err error) error { return watch.Unfit(err) }

// Misconfigured marks an error that waiting cannot repair, such as a wrong
// password. It fails a critical start at once; an optional dependency stays
// Down and is retried at the slowest pace. Misconfigured(nil) is nil.
func Misconfigured(err error) error { return watch.Misconfigured(err) }
