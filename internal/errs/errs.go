// Package errs has the generic form of errors.As, which the standard library
// lacks in the oldest Go that readyfx supports.
package errs

import "errors"

// As returns the first error in err's tree that has type E.
func As[E error](err error) (E, bool) {
	var target E
	ok := errors.As(err, &target)
	return target, ok
}
