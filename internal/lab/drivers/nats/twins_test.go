//go:build long

package nats_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/natsdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/internal/lab/servers"
)

type (
	library  = conformance.Library[*nats.Conn]
	scenario = conformance.Scenario[*nats.Conn]
	twins    = conformance.Twins[*nats.Conn]
	traffic  = conformance.Traffic[*nats.Conn]
	call     = func(context.Context, *nats.Conn, conformance.Request) error
)

// TestTwins does not run beside the other tests, since hundreds of handshakes would starve them.
func TestTwins(t *testing.T) {
	var running sync.WaitGroup
	defer running.Wait()
	for name, test := range map[string]func(*testing.T){"publish": testPublishers, "request": testRequesters, "subscribe": testSubscribers} {
		running.Go(func() { t.Run(name, test) })
	}
}

// logins spaces the twins' starts, so that each handshake fits in nats.go's two seconds.
var logins sync.Mutex

// newLibrary starts a server, and returns a connection to it that no fault touches.
func newLibrary(t *testing.T) (library, *nats.Conn) {
	addr := servers.NATS(t).Addr().String()
	direct, err := nats.Connect(servers.URL("nats", addr), nats.Timeout(conformance.Patience))
	conformance.Must(t, err)
	t.Cleanup(direct.Close)
	return library{
		Servers: []string{addr},
		Prepare: func(*conformance.Route) error {
			logins.Lock()
			defer logins.Unlock()
			time.Sleep(60 * time.Millisecond)
			return nil
		},
		Plain: func(route *conformance.Route) (conn *nats.Conn, err error) {
			var options []nats.Option
			if route.Form.Provided && route.Form.Optional { // This one has the options that the manual advises.
				options = []nats.Option{nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort()}
			}
			for range 10 { // A loaded machine can outlast the handshake's two seconds.
				if conn, err = nats.Connect(servers.URL("nats", route.Addr()), options...); err == nil {
					break
				}
			}
			return conn, err
		},
		Close: func(ctx context.Context, conn *nats.Conn) error {
			defer conn.Close()
			return conn.FlushWithContext(ctx)
		},
		Driver:   func(route *conformance.Route) deps.Driver[*nats.Conn] { return natsAt(route.Addr()) },
		Provided: func(*conformance.Route) deps.Source[*nats.Conn] { return natsdep.Provided() },
	}, direct
}

func subjectOf(r conformance.Request) string { return "orders." + r.ID + "." + strconv.Itoa(r.Number) }

func parseSubject(subject string) (id string, number int) {
	id, last, _ := strings.Cut(strings.TrimPrefix(subject, "orders."), ".")
	number, _ = strconv.Atoi(last) // Only subjectOf makes these.
	return id, number
}

func publish(_ context.Context, conn *nats.Conn, r conformance.Request) error {
	return conn.Publish(subjectOf(r), r.Payload)
}

// betweenPauses keeps a call away from the instant at which its socket closes. Any client loses
// what it writes then, and chance would decide which twin does.
func betweenPauses(fn call) call {
	return func(ctx context.Context, conn *nats.Conn, r conformance.Request) error {
		time.Sleep(200 * time.Millisecond)
		defer time.Sleep(150 * time.Millisecond)
		return fn(ctx, conn, r)
	}
}

func testPublishers(t *testing.T) {
	lib, direct := newLibrary(t)
	var mu sync.Mutex
	stored := map[string][]int{}
	reader, err := direct.Subscribe("orders.>", func(msg *nats.Msg) {
		id, number := parseSubject(msg.Subject)
		mu.Lock()
		defer mu.Unlock()
		stored[id] = append(stored[id], number)
	})
	conformance.Must(t, err)
	conformance.Must(t, errors.Join(reader.SetPendingLimits(-1, -1), direct.FlushTimeout(conformance.Patience)))
	lib.Stored = func(route *conformance.Route) []int {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(stored[route.ID])
	}
	lib.Call = betweenPauses(publish)
	lib.Adjust = func(s *scenario) {
		s.Long = true
		if s.Name == "errors of the callers" {
			s.Skip = "the twins that request have it"
		}
	}
	conformance.RunTwins(t, lib,
		scenario{Name: "burst of 6 MB at 256 KB a second", StaysUp: true, Script: func(tw *twins) {
			tw.Library.Only = func(f conformance.Form) bool { return f.Access == conformance.Bare }
			tw.Start()
			tw.Inflict(func(p *faultproxy.Proxy) { p.Narrow(256 << 10) })
			tw.Send(traffic{Every: -1, Count: 150, Size: 40 << 10, Deadline: time.Minute})
			over := time.Now().Add(24 * time.Second)
			tw.WantWarning("the link is slow or full")
			tw.Wait(time.Until(over))
			tw.WantHealthy()
		}},
		scenario{Name: "stop with 100 buffered", Script: func(tw *twins) {
			tw.Start()
			tw.Inflict((*faultproxy.Proxy).Refuse)
			tw.Send(traffic{Every: -1, Count: 100})
			tw.Wait(6 * time.Second)
			tw.BeginStop()
			tw.Wait(4 * time.Second)
		}},
		scenario{Name: "name that moves", StaysUp: true, Script: func(tw *twins) {
			tw.Start()
			elsewhere := servers.NATS(tw.T).Addr().String() // Nothing that is published there is stored.
			tw.Inflict(func(p *faultproxy.Proxy) { p.MoveTo(elsewhere) })
			tw.Send(traffic{})
			tw.Wait(12 * time.Second)
		}},
	)
}

func testRequesters(t *testing.T) {
	lib, direct := newLibrary(t)
	_, err := direct.Subscribe("orders.>", func(msg *nats.Msg) { _ = msg.Respond(nil) }) // A failure shows at the caller.
	conformance.Must(t, err)
	_, err = direct.Subscribe("unanswered", func(*nats.Msg) {})
	conformance.Must(t, errors.Join(err, direct.FlushTimeout(conformance.Patience)))
	request := func(subject func(conformance.Request) string) call {
		return func(ctx context.Context, conn *nats.Conn, r conformance.Request) error {
			_, err := conn.RequestWithContext(ctx, subject(r), r.Payload)
			return err
		}
	}
	lib.Only = func(f conformance.Form) bool { return f.Optional || f.Access == conformance.Bare }
	lib.Call = betweenPauses(request(subjectOf))
	lib.Slow = request(func(conformance.Request) string { return "unanswered" })
	lib.Benign = map[string]call{
		"no responders": request(func(conformance.Request) string { return "nobody" }),
	}
	lib.Adjust = func(s *scenario) { s.Long = s.Long || s.Name == "blip of 1s" }
	conformance.RunTwins(t, lib, scenario{Name: "silent failover", Long: true, Script: func(tw *twins) {
		tw.Start()
		tw.Send(traffic{Deadline: 3 * time.Second})
		tw.Inflict((*faultproxy.Proxy).FailOver)
		tw.WantDown()
		tw.WantHealthy()
	}})
}

func testSubscribers(t *testing.T) {
	lib, direct := newLibrary(t)
	lib.Only = func(f conformance.Form) bool { return f.Access == conformance.Handle }
	lib.Publish = func(ctx context.Context, r conformance.Request) error { return publish(ctx, direct, r) }
	lib.Consume = func(intake, work context.Context, conn *nats.Conn, route *conformance.Route, handled func(int)) error {
		subscription, err := conn.Subscribe("orders."+route.ID+".*", func(msg *nats.Msg) {
			_, number := parseSubject(msg.Subject)
			handled(number)
		})
		if err != nil {
			return err
		}
		drained := make(chan struct{})
		subscription.SetClosedHandler(func(string) { close(drained) })
		<-intake.Done()
		if err := subscription.Drain(); err != nil {
			return err
		}
		select {
		case <-drained:
		case <-work.Done():
		}
		return nil
	}
	lib.Adjust = func(s *scenario) {
		if s.Tolerance > 0 {
			s.Skip = "core NATS keeps nothing for a subscriber that is away, so jitter decides what each client misses"
		}
	}
	conformance.RunTwins(t, lib)
}
