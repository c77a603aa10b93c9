package lifecycle

import (
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/status"
)

func (s *Service) report(v *status.Snapshot) {
	v.Revision, v.Ready, v.Live = s.cfg.Revision, s.ready(), s.Live()
	v.InFlight, v.Shed = s.requests.InFlight(), s.shed.total.Load()
	if at := s.firstReady.Load(); at != nil {
		v.FirstReady = *at
	}
	switch s.phase() {
	case building, starting:
	case serving:
		v.Phase = status.Serving
	case draining, stopped:
		v.Phase, v.NotReady = status.Draining, slices.Insert(v.NotReady, 0, "the service is stopping")
	case aborting, aborted:
		v.Phase, v.NotReady = status.Draining, slices.Insert(v.NotReady, 0, "the start failed or was stopped")
	}
	for _, reason := range s.holdReasons() {
		v.NotReady = append(v.NotReady, "readiness is held: "+reason)
	}
	if v.Phase == status.Serving && v.FirstReady.IsZero() && !s.registry.CriticalUp() {
		v.NotReady = append(v.NotReady, "a critical dependency has gone down before the service was first ready")
	}
	if s.unreadyAsFull() {
		v.NotReady = append(v.NotReady, fmt.Sprintf("%d requests are running, which is MaxInFlight", s.cfg.MaxInFlight))
	}
	v.Heartbeats = s.heartbeatStatuses()
	for _, h := range v.Heartbeats {
		if h.Stalled {
			v.NotLive = append(v.NotLive, fmt.Sprintf("heartbeat %q has not beaten within %v", h.Name, h.Within.Duration()))
		}
	}
	s.timeline.report(v)
}

func (s *Service) note(kind status.ChangeKind, name, to string, cause error) {
	text := ""
	if cause != nil {
		text = redact.Text(cause.Error())
	}
	s.registry.Recorder().Note(kind, name, to, text)
}
