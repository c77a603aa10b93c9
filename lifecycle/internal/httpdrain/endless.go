package httpdrain

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"
)

// isEndless reports whether r asks for a WebSocket or comes from an EventSource. Such a
// stream has no end of its own, and its client expects to reconnect. A tunnel, or the
// events that answer a POST, may be one answer that the client cannot resume.
func isEndless(r *http.Request) bool {
	is := func(header, value string) bool {
		values := r.Header[header]
		return len(values) > 0 && strings.EqualFold(values[0], value)
	}
	return r.Method == http.MethodGet && (is("Upgrade", "websocket") || is("Accept", "text/event-stream"))
}

// CutEndless runs beside [Finish] until ctx ends. From the given time on, it cuts off each
// endless stream with cause, so that the steps after the drain keep their time. It returns
// how many it has cut.
func CutEndless(ctx context.Context, requests *Requests, port *Port, from time.Time, cause error) (cut int) {
	pollUntil(ctx, func() bool {
		if time.Now().Before(from) {
			return false
		}
		endless := requests.takeEndless()
		cut += len(endless)
		cutOff(endless, cause)

		// A handler that waits for its next event may not notice, and is not waited for.
		grace, cancel := context.WithTimeout(ctx, CutoffGrace)
		defer cancel()
		pollUntil(grace, func() bool { return !slices.ContainsFunc(endless, func(r *request) bool { return !r.ended() }) })
		for _, req := range endless {
			requests.stopAwaiting(req)
			if own, ok := transportOf(req.connection()).(*conn); ok && port != nil {
				port.first.conns.setState(own, http.StateClosed)
				port.late.conns.setState(own, http.StateClosed)
			}
		}
		return false
	})
	return cut
}
