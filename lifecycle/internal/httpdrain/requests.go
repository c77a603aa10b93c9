package httpdrain

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// Admission is what became of a request.
type Admission int

// A request is served unless the limit is reached or the drain is over.
const (
	Served Admission = iota
	Overloaded
	TooLate
)

// Requests holds the requests whose handlers are running. Its zero value has no
// limit, and it is safe for concurrent use.
type Requests struct {
	// Limit is how many may run at once, streams and stalled uploads aside. Set it
	// before the first request.
	Limit int

	inFlight    atomic.Int64 // It mirrors len(running), so that probes need no lock.
	placesTaken atomic.Int64 // It is counted only under a Limit.

	mu       sync.Mutex
	running  map[*request]struct{}
	awaited  map[*request]struct{} // The drain waits for these. It is nil before the drain.
	sealed   bool                  // No more requests are admitted through a Port.
	portUsed bool                  // A request has come through a Port.
}

// InFlight returns how many requests are running.
func (l *Requests) InFlight() int64 { return l.inFlight.Load() }

// Full reports whether the limit is reached.
func (l *Requests) Full() bool { return l.Limit > 0 && l.placesTaken.Load() >= int64(l.Limit) }

// Serve calls next if the request is admitted, and writes nothing otherwise. A
// request that passes through twice counts once.
func (l *Requests) Serve(w http.ResponseWriter, r *http.Request, next http.Handler) Admission {
	if outer, ok := r.Context().Value(l).(*request); ok && !outer.ended() {
		next.ServeHTTP(w, r)
		return Served
	}
	if l.Full() {
		return Overloaded // This spares an overloaded service the allocations and the lock.
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	req := &request{cancel: cancel, writer: w, endless: isEndless(r)}
	if c, ok := ctx.Value(connKey{}).(*conn); ok {
		req.onPort = true
		// An endless stream is cut off before the requests that share its HTTP/2 connection.
		if !req.endless || r.ProtoMajor == 1 {
			req.conn = c
		}
	}
	if admission := l.add(req); admission != Served {
		cancel(nil)
		return admission
	}
	inner := r.WithContext(context.WithValue(ctx, l, req))
	defer func() {
		// Outer middleware labels by the pattern, and net/http removes the form's files.
		if r.Pattern != inner.Pattern {
			r.Pattern = inner.Pattern
		}
		if r.MultipartForm != inner.MultipartForm {
			r.MultipartForm = inner.MultipartForm
		}
		l.remove(req)
	}()
	if req.place != nil && r.Body != nil && r.ContentLength != 0 {
		req.place.uploading.Store(true)
		inner.Body = &upload{body: r.Body, place: req.place}
	}
	if req.place != nil || !req.onPort && MayHijack(r) {
		w = watchWriter(w, r, req)
	}
	next.ServeHTTP(w, inner)
	return Served
}

func (l *Requests) add(req *request) Admission {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case req.onPort && l.sealed:
		return TooLate
	case l.Full():
		return Overloaded
	case l.running == nil:
		l.running = map[*request]struct{}{}
	}
	l.running[req] = struct{}{}
	l.inFlight.Add(1)
	if l.Limit > 0 {
		req.place = &place{taken: &l.placesTaken}
		l.placesTaken.Add(1)
	}
	l.portUsed = l.portUsed || req.onPort
	if l.awaited != nil && req.onPort {
		l.awaited[req] = struct{}{}
	}
	return Served
}

func (l *Requests) remove(req *request) {
	req.end()
	req.place.giveBack()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.running, req)
	delete(l.awaited, req)
	l.inFlight.Add(-1)
}

// awaitRunning makes the drain wait for the requests that run now, which it
// returns, and for later ones on a Port. Another server may never run out of them.
func (l *Requests) awaitRunning() []*request {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awaited = make(map[*request]struct{}, len(l.running))
	maps.Copy(l.awaited, l.running)
	return slices.Collect(maps.Keys(l.running))
}

// takeEndless returns the endless streams that are running, each of them only once.
func (l *Requests) takeEndless() (taken []*request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for req := range l.running {
		if req.endless {
			req.endless, taken = false, append(taken, req)
		}
	}
	return taken
}

func (l *Requests) stopAwaiting(req *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.awaited, req)
}

func (l *Requests) countAwaited() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.awaited)
}

// sealIfIdle admits no more requests if the drain waits for none, so that none can
// slip in while the OnStop hooks run. It reports whether it did so.
func (l *Requests) sealIfIdle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	idle := len(l.awaited) == 0
	l.sealed = l.sealed || idle
	return idle
}

func (l *Requests) seal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sealed = true
}

func (l *Requests) portWasUsed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.portUsed
}
