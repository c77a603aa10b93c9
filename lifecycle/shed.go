package lifecycle

import (
	"sync/atomic"
	"time"
)

const shedReportEvery = 5 * time.Second

// shedCount counts the requests refused by Config.MaxInFlight.
type shedCount struct {
	total      atomic.Int64
	unreported atomic.Int64
	reportedAt atomic.Pointer[time.Time]
}

// add counts a request, and now and then picks its caller to report.
func (c *shedCount) add() (reportIsDue bool) {
	c.total.Add(1)
	c.unreported.Add(1)
	last := c.reportedAt.Load()
	if last != nil && time.Since(*last) < shedReportEvery {
		return false
	}
	now := time.Now()
	return c.reportedAt.CompareAndSwap(last, &now)
}

func (s *Service) reportShed() {
	if count := s.shed.unreported.Swap(0); count > 0 {
		s.log().Warn("requests above MaxInFlight were refused", "refused", count, "total", s.shed.total.Load(),
			"max_in_flight", s.cfg.MaxInFlight, "fails_readiness", s.cfg.UnreadyWhenFull)
	}
}
