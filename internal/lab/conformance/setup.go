package conformance

import (
	"context"
	"flag"
	"testing"
	"time"

	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
)

// A Setup is one driver and a server of its own, for one of the clean faults.
type Setup[T any] struct {
	// Proxies carry every connection from the client, and fail together. Each
	// comes from [Proxy].
	Proxies []*faultproxy.Proxy
	// Source reaches the server through them.
	Source deps.Source[T]
	// Graph builds and closes the client of a Provided source. Nil otherwise.
	Graph fx.Option
	// ServerName is what errors call the server, if a Provided client hides its
	// address. By default they must name the host.
	ServerName string
	// Call makes a round trip as a service would, by preference a write.
	Call func(context.Context, T) error
	// Restart stops the server itself, calls meanwhile, and starts it again.
	Restart func(meanwhile func())
	// HalfOpenFor is how long the library itself waits on a half-open connection, if the driver
	// leaves that to it. A silent failover may take so much longer to heal.
	HalfOpenFor time.Duration
	// CallIgnoresContext says that Call waits for a frozen server. The stop would wait for it in
	// turn, since it may still take effect, so the stop's test makes none.
	CallIgnoresContext bool
	// Saturate fills the client's pool with slow work, and returns once it is
	// full. finish lets the work end, and returns its errors.
	Saturate func(T) (finish func() error)
	// Benign are calls that a healthy server answers with an error, by name.
	Benign map[string]func(context.Context, T) error
	// Misconfigured are drivers that waiting cannot repair, by name.
	Misconfigured map[string]Misconfiguration[T]
	// Buffer writes n messages without waiting for the server, and Arrived counts
	// those that it has got. Both are nil for a client that buffers nothing.
	Buffer  func(client T, n int) error
	Arrived func() int
}

// A Misconfiguration is a faulty driver, and a part of the error that it must give.
type Misconfiguration[T any] struct {
	Driver deps.Driver[T]
	Graph  fx.Option // in place of Driver: builds a faulty client for the setup's Provided source
	Says   string
}

// setups bounds how many clean faults run at once, since each starts servers of its own, and
// whole clusters would starve each other.
var setups = make(chan struct{}, 10)

// Run puts a driver through every clean fault, each on a new setup.
func Run[T any](t *testing.T, newSetup func(*testing.T) Setup[T]) {
	for _, row := range []struct {
		name string
		run  func(*testCase[T])
	}{
		{"refused at boot", func(r *testCase[T]) { r.outAtBoot((*faultproxy.Proxy).Refuse) }},
		{"black hole at boot", func(r *testCase[T]) { r.outAtBoot((*faultproxy.Proxy).Freeze) }},
		{"frozen in mid-life", (*testCase[T]).frozen},
		{"restart", (*testCase[T]).restart},
		{"silent failover", (*testCase[T]).failover},
		{"pool full", (*testCase[T]).poolFull},
		{"misconfigured", (*testCase[T]).misconfigured},
		{"benign errors", (*testCase[T]).benign},
		{"stop while healthy", (*testCase[T]).stopHealthy},
		{"stop while frozen", (*testCase[T]).stopFrozen},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			setups <- struct{}{}
			t.Cleanup(func() { <-setups })
			awaitCapacity()
			running.Add(1)
			t.Cleanup(func() { running.Add(-1) })
			row.run(&testCase[T]{T: t, Setup: newSetup(t)})
		})
	}
}

// RunOutage is the least that a driver must do: it carries calls, is Down while proxy refuses
// connections, carries calls again, and closes cleanly.
func RunOutage[T any](t *testing.T, proxy *faultproxy.Proxy, driver deps.Driver[T], call func(context.Context, T) error) {
	r := &testCase[T]{T: t, Setup: Setup[T]{Source: driver, Call: call}}
	handle, _, _ := r.healthy()
	proxy.Refuse()
	r.wantOutage(Await(t, handle, deps.Down))
	proxy.Restore()
	r.wantHealed(handle, time.Now(), Patience)
}

// Main is the TestMain of a driver's tests. It fails them if a goroutine is left.
func Main(m *testing.M, options ...goleak.Option) {
	// The tests mostly wait, so all that are parallel run at once, whatever -parallel says.
	flag.Parse()
	if err := flag.Set("test.parallel", "1000"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, options...)
}

// Proxy returns a proxy that fails the test if a socket is left open at its end.
func Proxy(t *testing.T, upstream string) *faultproxy.Proxy {
	t.Helper()
	proxy := faultproxy.Start(t, upstream)
	t.Cleanup(func() {
		proxy.Restore()
		Eventually(t, "every socket to close", func() bool { return proxy.Open() == 0 })
	})
	return proxy
}
