package natsdep

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

const (
	// fullSocket stands in for the backlog while a blocked write keeps it from being read.
	fullSocket = 8 << 20
	// longestRetransmit is the longest that TCP waits before it tries a stalled connection again.
	longestRetransmit = 2 * time.Minute
	// promptRejection is well below the time that a server waits for its auth callout.
	promptRejection = 250 * time.Millisecond
)

// silence is what is known about a connection whose ping has no answer. It tells a half-open
// connection from one that is stalled or has much to send, for which time is the only cure.
type silence struct {
	since     time.Time
	heard     uint64    // It is monitor.heard as of since.
	backlog   uint64    // So many bytes may be queued before the ping.
	reachable time.Time // Every new connection has worked since then. It is zero if the last did not.
}

func (m *monitor) newSilence(backlog uint64) silence {
	return silence{since: time.Now(), heard: m.heard(), backlog: backlog}
}

// heard returns a count that grows whenever the server sends something.
func (m *monitor) heard() uint64 { return m.received() + m.transport.reads() }

// hear reports whether the server has sent anything, in which case the silence begins anew.
func (s *silence) hear(heard uint64) bool {
	if heard == s.heard {
		return false
	}
	*s = silence{since: time.Now(), heard: heard, backlog: s.backlog}
	return true
}

func (s *silence) noteProbe(worked bool) {
	if !worked {
		s.reachable = time.Time{}
	} else if s.reachable.IsZero() {
		s.reachable = time.Now()
	}
}

func (s *silence) timeToSend() time.Duration { return driverkit.TimeToSend(int64(s.backlog)) }

// mayBeSending reports whether the backlog explains why only new connections are answered.
func (s *silence) mayBeSending() bool {
	return !s.reachable.IsZero() && time.Since(s.reachable) < s.timeToSend()
}

// isHalfOpen reports whether nothing else explains that. TCP doubles its pauses, so a connection
// can stay quiet after an outage for as long again as the outage took.
func (s *silence) isHalfOpen() bool {
	return !s.reachable.IsZero() && time.Since(s.reachable) >= min(s.reachable.Sub(s.since), longestRetransmit)+s.timeToSend()
}

// replaceIfHalfOpen is the driver's Recover.
func (m *monitor) replaceIfHalfOpen(context.Context) error {
	isHalfOpen := func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.online.Load() && m.ping != nil && m.ping.heard == m.heard() && m.ping.isHalfOpen()
	}
	if !isHalfOpen() {
		return nil
	}
	return m.server.Named(m.transport.replace(isHalfOpen))
}

// startProbe begins a login on a connection of its own, unless one is running, and returns that.
// The caller holds m.mu.
func (m *monitor) startProbe() *driverkit.Pending {
	if m.probe != nil {
		return m.probe
	}
	waiting, discovered := m.ping, m.discovered
	m.probe = driverkit.Begin(func() error {
		took, err := logIn(m.life, m.options, discovered)
		if isRejection(err) && took < promptRejection {
			m.rejected.Store(true)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.probe = nil
		if waiting != nil {
			waiting.noteProbe(err == nil)
		}
		return err
	})
	return m.probe
}

// logIn connects as the user's connection would, unseen by the user's handlers, and disconnects.
// It returns how long the last server that it reached took to decide.
func logIn(ctx context.Context, options nats.Options, discovered []string) (time.Duration, error) {
	dialer := newDialer(options)
	defer dialer.abort()
	defer context.AfterFunc(ctx, dialer.abort)()

	options.Servers, options.Url = withDiscovered(servers(&options), discovered), ""
	options.CustomDialer, options.SkipHostLookup = dialer, true
	options.AllowReconnect, options.RetryOnFailedConnect = false, false
	options.ConnectedCB, options.ClosedCB, options.DiscoveredServersCB, options.LameDuckModeHandler = nil, nil, nil, nil
	options.DisconnectedErrCB = func(*nats.Conn, error) {}
	options.AsyncErrorCB = func(*nats.Conn, *nats.Subscription, error) {}

	began := time.Now()
	conn, err := options.Connect()
	if err == nil {
		conn.Close()
	}
	return time.Since(*cmp.Or(dialer.lastConnected.Load(), &began)), err
}

// withDiscovered adds a cluster's other servers, which take the credentials of the first one given.
func withDiscovered(given, discovered []string) []string {
	all := slices.Clone(given)
	if len(given) == 0 {
		return all
	}
	first, err := parseServer(given[0])
	if err != nil {
		return all
	}
	for _, server := range discovered {
		if u, err := parseServer(server); err == nil {
			u.User = first.User
			all = append(all, u.String())
		}
	}
	return all
}
