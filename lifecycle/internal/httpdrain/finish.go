package httpdrain

import (
	"context"
	"time"
)

const (
	// pollEvery paces the drain's waits. Polling keeps signalling off the requests' path.
	pollEvery = 2 * time.Millisecond
	// CutoffGrace is how long a handler or server gets to react to the cutoff.
	CutoffGrace = 75 * time.Millisecond
)

// Finish shuts the port down, unless it is nil, and returns when the running
// requests have ended or ctx has.
func Finish(ctx context.Context, requests *Requests, port *Port) {
	requests.awaitRunning()
	if port != nil {
		port.finish(ctx, requests)
	}
	pollUntil(ctx, requests.sealIfIdle)
}

// CutOff follows a [Finish] whose context has ended. It cancels the running
// requests with cause, and gives their handlers a moment to return before their
// dependencies close. It returns how many it cut off, and how many still run.
func CutOff(requests *Requests, port *Port, cause error) (cut, stillRunning int) {
	grace, cancel := context.WithTimeout(context.Background(), CutoffGrace)
	defer cancel()
	requests.seal()
	running := requests.awaitRunning()
	cutOff(running, cause)
	if port != nil {
		port.first.conns.closeAll()
	}
	pollUntil(grace, func() bool { return requests.countAwaited() == 0 && (port == nil || port.first.conns.empty()) })
	return len(running), requests.countAwaited()
}

// cutOff cancels the requests with cause, and closes their connections.
func cutOff(requests []*request, cause error) {
	for _, req := range requests {
		if req.onPort {
			req.cutOff(cause)
			continue
		}
		go func() { // Another server's writer may block until that server closes.
			req.cutOff(cause)
			req.closeConn()
		}()
	}
	for _, req := range requests {
		if req.onPort {
			req.closeConn()
		}
	}
}

// pollUntil returns when done is true or ctx has ended.
func pollUntil(ctx context.Context, done func() bool) {
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for !done() {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
