package watch

import "errors"

// marked is an error with one of the marks below, by which a driver says what its
// error means. Package deps documents those that users may set.
type marked[M any] struct{ error }

func (e marked[M]) Unwrap() error { return e.error }

type (
	misconfigured struct{}
	warning       struct{}
	unfit         struct{}
	inconclusive  struct{}
	queued        struct{}
	lost          struct{}
	denied        struct{}
)

func mark[M any](err error) error {
	if err == nil {
		return nil
	}
	return marked[M]{err}
}

func hasMark[M any](err error) bool { return err != nil && errors.As(err, new(marked[M])) }

// Misconfigured marks an error that waiting cannot repair.
func Misconfigured(err error) error { return mark[misconfigured](err) }

// Warning marks the result of a check that found the dependency working, but in trouble.
func Warning(err error) error { return mark[warning](err) }

// Unfit marks a check that the server answered with a no, which calls never overrule.
func Unfit(err error) error { return mark[unfit](err) }

// Inconclusive marks a check that could not be made, and so changes no state.
func Inconclusive(err error) error { return mark[inconclusive](err) }

// Queued marks a failed check that waits in a queue, where the service's calls would wait too. It
// makes a dependency that is Up turn Down only while those calls are failing.
func Queued(err error) error { return mark[queued](err) }

// Lost marks a check that found its client closed for good. A Dial driver's client is
// then replaced at once, since it has no work left that this could end.
func Lost(err error) error { return mark[lost](Unfit(err)) }

// Denied marks the server's reply that a call's credentials do not allow it. One may be about
// a single object or user, so only a long run of them is a Warning.
func Denied(err error) error { return mark[denied](err) }

// IsMisconfigured reports whether err carries that mark.
func IsMisconfigured(err error) bool { return hasMark[misconfigured](err) }

// IsWarning reports whether err carries that mark.
func IsWarning(err error) bool { return hasMark[warning](err) }

// IsUnfit reports whether err carries that mark.
func IsUnfit(err error) bool { return hasMark[unfit](err) }

// IsInconclusive reports whether err carries that mark.
func IsInconclusive(err error) bool { return hasMark[inconclusive](err) }

// IsQueued reports whether err carries that mark.
func IsQueued(err error) bool { return hasMark[queued](err) }
