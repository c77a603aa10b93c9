package lifecycle

import (
	"context"
	"time"

	"github.com/readyfx/readyfx/internal/status"
)

// observerGrace is how long a request to an observer may hold up the end of the stop.
const observerGrace = 250 * time.Millisecond

// observers are opened and closed by whoever builds, starts or stops the
// application, and so by one goroutine at a time.
type observers struct {
	waiting, open []status.Observer
}

// openAll opens those that are not open yet.
func (o *observers) openAll() error {
	for len(o.waiting) > 0 {
		if err := o.waiting[0].Open(); err != nil {
			return err
		}
		o.open, o.waiting = append(o.open, o.waiting[0]), o.waiting[1:]
	}
	return nil
}

func (o *observers) closeAll(deadline time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), min(time.Until(deadline), observerGrace))
	defer cancel()
	for _, observer := range o.open {
		observer.Close(ctx)
	}
	*o = observers{}
}
