package watch

import (
	"sync"
	"sync/atomic"
)

// Users are counted in steps of two, which leaves the low bit to say that no more
// may enter. So one atomic add both enters and checks.
const (
	sealedBit = 1
	oneUser   = 2
)

// users counts those who use something that is to be closed after the last of them.
type users struct {
	state   atomic.Int64
	idle    chan struct{} // It is closed once it is sealed and its last user has left.
	setIdle func()
}

func newUsers() *users {
	u := &users{idle: make(chan struct{})}
	u.setIdle = sync.OnceFunc(func() { close(u.idle) })
	return u
}

// enter fails once seal has been called. Otherwise leave must follow.
func (u *users) enter() bool {
	if u.state.Add(oneUser)&sealedBit != 0 {
		u.leave()
		return false
	}
	return true
}

func (u *users) leave() {
	if u.state.Add(-oneUser) == sealedBit {
		u.setIdle()
	}
}

func (u *users) seal() {
	if u.state.Or(sealedBit) == 0 {
		u.setIdle()
	}
}

func (u *users) sealed() bool { return u.state.Load()&sealedBit != 0 }
func (u *users) count() int   { return int(u.state.Load() / oneUser) }
