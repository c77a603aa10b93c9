package deps

import (
	"slices"
	"time"

	"github.com/readyfx/readyfx/breaker"
	"github.com/readyfx/readyfx/internal/watch"
)

// Option adjusts a declaration. Zero means the default, and a negative duration
// or count is refused, except inside a breaker.Config. Of two that set the same
// thing the later holds, but the names of [After] add up. An Option may be shared
// by declarations and goroutines.
type Option interface {
	apply(*watch.Policy)
}

type option func(*watch.Policy)

func (o option) apply(p *watch.Policy) { o(p) }

// Named provides the handle and the client under the tag name:"<name>", for two
// dependencies of one type. With [Provided], the client must carry that name.
func Named() Option {
	return option(func(p *watch.Policy) { p.Named = true })
}

// After connects the dependency once the named ones are Up or Off, and closes
// it before them. A critical one cannot come after an optional one.
func After(names ...string) Option {
	names = slices.Clone(names)
	return option(func(p *watch.Policy) { p.After = append(p.After, names...) })
}

// Eager makes fx.New wait until a critical dependency is Up before it hands out
// the client, for constructors that query or migrate. The probes answer meanwhile:
// live, and not ready. It is the only way to the bare client of a Dial driver, which
// is then never dialled again.
//
// With [Provided], the wait comes after the client's constructor and before those
// of its users, so the client must need no OnStart hook. The declaration then stands
// at the root, where it is the client's one decorator.
func Eager() Option {
	return option(func(p *watch.Policy) { p.Eager = true })
}

// Replaces puts the driver's client in the place of the T that another module
// provides. That module's constructor is not called, and all its users get the
// driver's client. An optional declaration must be [Guarded] too.
//
// The declaration stands at the root, where it is the one decorator of T: a test
// uses drill.Stub, not fx.Replace. The start fails if the other constructor has run
// all the same, because something uses a second result of it.
func Replaces() Option {
	return option(func(p *watch.Policy) { p.Replaces = true })
}

// FailsReadiness makes the service unready while a critical dependency is Down.
// Use it for one that is local to the replica: a shared one would take every
// replica out of the load balancer at once.
func FailsReadiness() Option {
	return option(func(p *watch.Policy) { p.FailsReadiness = true })
}

// CheckEvery sets the wait between checks while they pass. The default is 5s,
// and each wait varies by a tenth.
func CheckEvery(d time.Duration) Option {
	return option(func(p *watch.Policy) { p.CheckEvery = d })
}

// AttemptTimeout bounds one Dial, Check or Recover, and the Close of an unused client
// after a failed start. The default is 3s. During a critical start, an attempt that
// times out doubles the next one's time.
func AttemptTimeout(d time.Duration) Option {
	return option(func(p *watch.Policy) { p.AttemptTimeout = d })
}

// DownAfter sets how many checks in a row must fail to go from Up to Down, while
// no call succeeds. They are a second apart, or CheckEvery if that is less. The
// default is 3.
func DownAfter(failures int) Option {
	return option(func(p *watch.Policy) { p.DownAfter = failures })
}

// Backoff sets the wait after a failed attempt or check, which doubles, with
// jitter, from shortest to longest. The default is 50ms to 5s. While calls are
// being refused, attempts are about a second apart, or shortest if that is more.
func Backoff(shortest, longest time.Duration) Option {
	return option(func(p *watch.Policy) { p.MinBackoff, p.MaxBackoff = shortest, longest })
}

// Breaker configures the breaker of the handle's calls. By default an optional
// dependency has the zero breaker.Config, and a critical one has no breaker.
func Breaker(cfg breaker.Config) Option {
	return option(func(p *watch.Policy) { p.Breaker = &cfg })
}

// Impact says in one sentence what customers lose without the dependency, such as
// "Orders cannot be placed." The status page, /status and the alerts show its first
// 300 characters, as plain text. By default they say what follows from the class.
func Impact(sentence string) Option {
	return option(func(p *watch.Policy) { p.Impact = sentence })
}

// Severity sets the label by which alerts are routed. The default is "page" for
// a critical dependency and "ticket" for an optional one.
func Severity(label string) Option {
	return option(func(p *watch.Policy) { p.Severity = label })
}
