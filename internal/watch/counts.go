package watch

import (
	"errors"
	"sync/atomic"

	"github.com/readyfx/readyfx/internal/admission"
	"github.com/readyfx/readyfx/internal/status"
)

// counts counts a dependency's admitted and refused calls by outcome, across its clients.
type counts struct {
	success, failure, cancelled, refused, shed atomic.Uint64
}

// notAdmitted counts a call that the gate has refused, or whose context had ended.
func (c *counts) notAdmitted(err error) {
	if errors.Is(err, admission.ErrFull) {
		c.shed.Add(1)
	}
	if errors.Is(err, admission.ErrRefused) {
		c.refused.Add(1)
	} else {
		c.cancelled.Add(1)
	}
}

func (c *counts) ended(outcome admission.Outcome, err error) {
	switch {
	case outcome == admission.Succeeded, outcome == admission.Cancelled && err == nil:
		c.success.Add(1)
	case outcome == admission.Failed, outcome == admission.Rushed:
		c.failure.Add(1)
	case outcome == admission.Refused:
		c.refused.Add(1)
	default:
		c.cancelled.Add(1)
	}
}

func (c *counts) report() status.Calls {
	return status.Calls{
		Success: c.success.Load(), Failure: c.failure.Load(), Cancelled: c.cancelled.Load(),
		Refused: c.refused.Load(), Shed: c.shed.Load(),
	}
}
