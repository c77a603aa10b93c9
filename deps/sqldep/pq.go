package sqldep

import (
	"context"
	"database/sql/driver"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
	"weak"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/bounded"
)

// When a context ends, lib/pq marks the connection invalid, asks the server to cancel, and goes on
// reading. On a half-open connection that read never returns, and holds its caller and its place
// in the pool for good. The types here close such a connection.

// cancelGrace is how long the server has to answer lib/pq's request to cancel.
const cancelGrace = 500 * time.Millisecond

// pqConns holds the connections of a pool that is not guarded. They are not wrapped, so nothing
// says when one closes, and the pointers are weak. A timer runs for as long as there are any.
type pqConns struct {
	mu      sync.Mutex
	open    []weakConn
	polling bool
}

type weakConn struct {
	pointer weak.Pointer[byte]
	to      reflect.Type
}

type validatedConn interface {
	driver.Conn
	driver.Validator
}

func (all *pqConns) add(conn driver.Conn) {
	value := reflect.ValueOf(conn)
	if _, ok := conn.(validatedConn); !ok || value.Kind() != reflect.Pointer {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if !all.polling {
		all.polling = true
		time.AfterFunc(cancelGrace, all.closeInvalid)
	}
	all.open = append(all.open, weakConn{weak.Make((*byte)(value.UnsafePointer())), value.Type().Elem()})
}

// closeInvalid closes the connections whose calls have outlasted their contexts. In lib/pq, both
// IsValid and Close may run beside a call, and a second Close does no harm.
func (all *pqConns) closeInvalid() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = slices.DeleteFunc(all.open, func(w weakConn) bool {
		pointer := w.pointer.Value()
		if pointer == nil {
			return true
		}
		conn, _ := reflect.NewAt(w.to, unsafe.Pointer(pointer)).Interface().(validatedConn)
		if conn.IsValid() {
			return false
		}
		time.AfterFunc(cancelGrace, func() { conn.Close() })
		return true
	})
	if all.polling = len(all.open) > 0; all.polling {
		time.AfterFunc(cancelGrace, all.closeInvalid)
	}
}

// A cutter closes a guarded connection soon after its context has ended. The methods take a nil cutter.
type cutter struct {
	unwatch func() bool
	settled atomic.Bool
	cut     atomic.Bool
}

func (c *guardedConn) cutAfter(ctx context.Context) *cutter {
	if c.pool.dialect != pqDialect || ctx.Done() == nil {
		return nil
	}
	k := new(cutter)
	k.unwatch = context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, func() {
			if k.settled.CompareAndSwap(false, true) {
				k.cut.Store(true)
				c.inner.Close()
			}
		})
	})
	return k
}

func (k *cutter) stop() {
	if k != nil {
		k.unwatch()
		k.settled.Store(true)
	}
}

func (k *cutter) hasCut() bool { return k != nil && k.cut.Load() }

// dialWithin leaves a login of lib/pq behind when ctx ends, since its handshake ignores that. Such
// a login keeps its checkout, so the breaker bounds how many there are.
func (c *connector) dialWithin(ctx context.Context, checkout driverkit.Checkout) (driver.Conn, error) {
	if c.dialect != pqDialect {
		return c.dial(ctx)
	}
	var conn driver.Conn
	err := bounded.Call(ctx, 0, func(ctx context.Context) (err error) {
		conn, err = c.dial(ctx)
		return err
	}, func(err error) {
		if checkout.Abandon(); err == nil {
			conn.Close()
		}
	})
	if err != nil {
		return nil, err
	}
	return conn, nil
}
