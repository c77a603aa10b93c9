package kafkadep

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/sockets"
)

// silentFor is how long a silent broker is refused without news from a check, as during the drain.
const silentFor = 10 * time.Second

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// resolveDial returns the dial function that opts ask for, TLS included. Options are opaque, and a
// client built to read them all would run their hooks and join their group. So it is given only
// those that dial, which are known by conflicting with another way to dial.
func resolveDial(seeds []string, opts []kgo.Opt) (dialFunc, error) {
	chosen := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.DialTimeout(0), kgo.DisableClientMetrics()}
	plain := kgo.Dialer(new(net.Dialer).DialContext)
	for _, opt := range opts {
		if kgo.ValidateOpts(opt) == nil && (kgo.ValidateOpts(opt, plain) != nil || kgo.ValidateOpts(opt, kgo.DialTLS()) != nil) {
			chosen = append(chosen, opt)
		}
	}
	reader, err := kgo.NewClient(chosen...)
	if err != nil {
		return nil, fmt.Errorf("correct the options: %w", err)
	}
	defer reader.Close()
	return setting[dialFunc](reader, kgo.Dialer), nil
}

// dialer limits how long a frozen broker holds writes past their deadlines. franz-go greets a new
// connection without regard to any context, and meanwhile holds every request for that broker.
type dialer struct {
	direct dialFunc
	open   sockets.Set

	dialTimeout, overhead time.Duration // set before the first dial

	mu     sync.Mutex
	silent map[string]time.Time // by address, when the refusal ends
}

// OnNewClient runs before the client starts anything.
func (d *dialer) OnNewClient(client *kgo.Client) {
	d.dialTimeout = setting[time.Duration](client, kgo.DialTimeout)
	d.overhead = setting[time.Duration](client, kgo.RequestTimeoutOverhead)
}

func (d *dialer) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if d.isSilent(addr) {
		return nil, fmt.Errorf("broker %s did not answer the last attempt: %w", addr, context.DeadlineExceeded)
	}
	deadline, hasDeadline := ctx.Deadline()
	if d.dialTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, d.dialTimeout)
		defer cancel()
	}
	conn, err := d.open.Track(d.direct(ctx, network, addr))
	if err != nil || !hasDeadline {
		return conn, err
	}
	return &greeting{Conn: conn, deadline: deadline}, nil
}

// OnBrokerConnect notes a broker that let a whole timeout pass, rather than one caller's deadline.
func (d *dialer) OnBrokerConnect(broker kgo.BrokerMetadata, took time.Duration, conn net.Conn, err error) {
	limit := d.overhead
	if conn == nil && d.dialTimeout > 0 {
		limit = d.dialTimeout
	}
	if !driverkit.IsTimeout(err) || took < limit {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.silent == nil {
		d.silent = make(map[string]time.Time)
	}
	d.silent[joinAddr(broker.Host, broker.Port)] = time.Now().Add(silentFor)
}

func (d *dialer) isSilent(addr string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Now().Before(d.silent[addr])
}

// checked takes a check's result. The refusals last for as long as checks time out.
func (d *dialer) checked(err error) {
	if !driverkit.IsTimeout(err) {
		d.forgive()
		return
	}
	d.open.Suspect()
	d.mu.Lock()
	defer d.mu.Unlock()
	for addr := range d.silent {
		d.silent[addr] = time.Now().Add(silentFor)
	}
}

func (d *dialer) forgive() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.silent)
}

// greeting is a connection whose first reply is due by the deadline of the request that dialled it.
type greeting struct {
	net.Conn
	deadline time.Time
	begun    bool // franz-go reads from one goroutine at a time
}

func (g *greeting) Read(p []byte) (int, error) {
	if !g.begun {
		g.begun = true
		defer time.AfterFunc(time.Until(g.deadline), func() { _ = g.SetReadDeadline(time.Now()) }).Stop() // fails only if closed
	}
	return g.Conn.Read(p)
}

func joinAddr(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }
