//go:build unix

package httpdrain

import (
	"errors"
	"math"
	"syscall"
)

// descriptorLimit returns how many descriptors the process may have, or 0 if that is unknown.
func descriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, math.MaxInt32))
}

func descriptorOf(c *conn) (number int) {
	withDescriptor(c, func(fd int) { number = fd })
	return number
}

// hasUnread does not block, since package net's sockets do not.
func hasUnread(c *conn) (unread bool) {
	withDescriptor(c, func(fd int) {
		n, _, err := syscall.Recvfrom(fd, make([]byte, 1), syscall.MSG_PEEK)
		unread = err == nil && n > 0
	})
	return unread
}

// withDescriptor does not call use if the connection is closed.
func withDescriptor(c *conn, use func(fd int)) {
	if raw, err := c.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func isOutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
