package httpdrain

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// An upload has stalled once its handler has waited stallAfter for the next leastProgress bytes.
const (
	stallAfter    = 2 * time.Second
	leastProgress = 1024
)

type placeState int

const (
	held placeState = iota
	// stalled lasts until the wait ends. The request then holds its place again, even
	// above the limit, since refusing it would lose an upload that is only slow.
	stalled
	givenBack
)

// A place is what a request takes under the limit. Giving it back does nothing to the
// request itself. Its methods are safe for concurrent use, and on the nil place of a
// service without a limit.
type place struct {
	taken     *atomic.Int64 // It counts the places that are held.
	uploading atomic.Bool   // The request has a body, whose end has not been read.

	mu    sync.Mutex
	state placeState
	// waits counts the calls that are waiting for the upload, the first of them since waitBegan.
	waits     int
	waitBegan time.Time
	// Earlier calls have waited this long for this many bytes.
	waited  time.Duration
	arrived int
	timer   *time.Timer
}

// giveBack is idempotent.
func (p *place) giveBack() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state == held {
		p.taken.Add(-1)
	}
	p.state = givenBack
}

func (p *place) expectsUpload() bool { return p != nil && p.uploading.Load() }

// awaitUpload begins a call that may block on the request's body. The function that it
// returns ends that call, and takes the number of bytes read.
func (p *place) awaitUpload() (end func(read int)) {
	if !p.expectsUpload() {
		return func(int) {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waits++; p.waits == 1 {
		p.waitBegan = time.Now()
		if p.timer == nil {
			p.timer = time.AfterFunc(stallAfter, p.noteStall)
		} else {
			p.timer.Reset(stallAfter - p.waited)
		}
	}
	return p.endWait
}

func (p *place) noteStall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state == held && p.waits > 0 && p.waited+time.Since(p.waitBegan) >= stallAfter {
		p.state = stalled
		p.taken.Add(-1)
	}
}

func (p *place) endWait(read int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.arrived += read
	if p.waits--; p.waits > 0 {
		return
	}
	p.timer.Stop()
	if p.waited += time.Since(p.waitBegan); p.arrived >= leastProgress {
		p.waited, p.arrived = 0, 0
	}
	if p.state == stalled {
		p.state = held
		p.taken.Add(1)
	}
}

// upload is a request's body, which tells its place of each wait.
type upload struct {
	body  io.ReadCloser
	place *place
}

func (u *upload) Read(p []byte) (n int, err error) {
	end := u.place.awaitUpload()
	defer func() { end(n) }()
	if n, err = u.body.Read(p); err != nil {
		u.place.uploading.Store(false)
	}
	return n, err
}

// Close may wait too, since net/http first reads the rest of a short body.
func (u *upload) Close() error {
	defer u.place.uploading.Store(false)
	defer u.place.awaitUpload()(0)
	return u.body.Close()
}
