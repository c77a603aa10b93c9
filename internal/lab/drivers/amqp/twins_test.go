//go:build long

package amqp_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/amqpdep"
	"github.com/readyfx/readyfx/internal/lab/conformance"
	"github.com/readyfx/readyfx/internal/lab/faultproxy"
	"github.com/readyfx/readyfx/lifecycle"
)

type (
	library  = conformance.Library[*amqp.Connection]
	scenario = conformance.Scenario[*amqp.Connection]
	twins    = conformance.Twins[*amqp.Connection]
	traffic  = conformance.Traffic[*amqp.Connection]
)

// keepTheConnection are the scenarios for the forms that hold a bare connection, which is never replaced.
var keepTheConnection = []string{
	"round trips of 1s", "round trips of 3s", "round trips of 6s", "narrow link", "stall of 4s", "slow logins",
	"errors of the callers", "stop behind a burst",
}

// sessions holds what a careful service keeps for each twin: a channel for confirmed publishes, and
// for the plain client a connection that it dials again when it has closed.
type sessions struct{ of sync.Map }

type session struct {
	mu      sync.Mutex
	dialled *amqp.Connection
	conn    *amqp.Connection
	channel *amqp.Channel
}

func (ss *sessions) get(route *conformance.Route) *session {
	s, _ := ss.of.LoadOrStore(route, new(session))
	return s.(*session)
}

func (ss *sessions) connection(route *conformance.Route, conn *amqp.Connection) (_ *amqp.Connection, err error) {
	if route.Form.Access != conformance.Plain || !conn.IsClosed() {
		return conn, nil
	}
	s := ss.get(route)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dialled == nil || s.dialled.IsClosed() {
		if conn, err = amqp.Dial(url(route.Addr())); err != nil {
			return nil, err
		}
		s.dialled = conn // It ends with its proxy.
	}
	return s.dialled, nil
}

func (ss *sessions) channel(route *conformance.Route, conn *amqp.Connection) (*amqp.Channel, error) {
	conn, err := ss.connection(route, conn)
	if err != nil {
		return nil, err
	}
	s := ss.get(route)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != conn {
		channel, err := conn.Channel()
		if err != nil {
			return nil, err
		}
		if err := channel.Confirm(false); err != nil {
			return nil, err
		}
		s.conn, s.channel = conn, channel
	}
	return s.channel, nil
}

func message(r conformance.Request) amqp.Publishing {
	return amqp.Publishing{MessageId: strconv.Itoa(r.Number), Body: r.Payload}
}

func (b *broker) library() library {
	return library{
		Servers:  []string{b.Addr},
		Plain:    func(r *conformance.Route) (*amqp.Connection, error) { return amqp.Dial(url(r.Addr())) },
		Close:    func(_ context.Context, conn *amqp.Connection) error { return conn.Close() },
		Driver:   func(r *conformance.Route) deps.Driver[*amqp.Connection] { return amqpdep.Driver(url(r.Addr())) },
		Provided: func(*conformance.Route) deps.Source[*amqp.Connection] { return amqpdep.Provided() },
		Adjust: func(s *scenario) {
			if script := s.Script; !slices.Contains(keepTheConnection, s.Name) {
				s.Script = func(tw *twins) {
					tw.Library.Only = func(f conformance.Form) bool { return f.Access == conformance.Handle && !f.Provided }
					script(tw)
				}
			}
		},
	}
}

func (b *broker) declare(route *conformance.Route) error {
	return b.do(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(route.ID, false, false, false, false, nil)
		return err
	})
}

func (b *broker) testTwins(t *testing.T) {
	var open sessions
	l := b.library()
	// No queue takes the messages. The broker confirms them all the same.
	l.Call = func(ctx context.Context, conn *amqp.Connection, r conformance.Request) error {
		channel, err := open.channel(r.Route, conn)
		if err != nil {
			return err
		}
		confirmation, err := channel.PublishWithDeferredConfirmWithContext(ctx, "", r.ID, false, false, message(r))
		if err != nil {
			return err
		}
		return awaitConfirmed(ctx, confirmation)
	}
	l.Benign = map[string]func(context.Context, *amqp.Connection, conformance.Request) error{
		"missing queue": func(ctx context.Context, conn *amqp.Connection, _ conformance.Request) error {
			return getFromMissingQueue(ctx, conn)
		},
	}

	conformance.RunTwins(t, l, scenario{
		Name: "stop behind a burst", Long: true, StaysUp: true,
		Script: func(tw *twins) {
			var mu sync.Mutex
			stored := map[string][]int{}
			tw.Library.Prepare = b.declare
			tw.Library.Call = func(_ context.Context, conn *amqp.Connection, r conformance.Request) error {
				channel, err := open.channel(r.Route, conn)
				if err != nil {
					return err
				}
				return channel.Publish("", r.ID, false, false, message(r))
			}
			tw.Library.Stored = func(route *conformance.Route) []int {
				mu.Lock()
				defer mu.Unlock()
				_ = b.do(func(channel *amqp.Channel) error { // What it misses is counted as lost.
					for {
						delivery, found, err := channel.Get(route.ID, true)
						if !found {
							return err
						}
						number, _ := strconv.Atoi(delivery.MessageId)
						stored[route.ID] = append(stored[route.ID], number)
					}
				})
				return slices.Clone(stored[route.ID])
			}
			tw.Start()
			tw.Inflict(func(p *faultproxy.Proxy) { p.Narrow(48 << 10) })
			tw.Send(traffic{Every: -1, Count: 18, Size: 16 << 10})
			tw.Finish()
			tw.BeginStop()
			tw.Wait(8 * time.Second)
		},
	}, scenario{
		Name: "slow logins outlast the checks", Long: true, Tolerance: 4,
		Script: func(tw *twins) {
			tw.Start()
			tw.Inflict(func(p *faultproxy.Proxy) { p.DelayLogins(8 * time.Second); p.Disconnect() })
			tw.Send(traffic{Deadline: conformance.Patience})
			tw.Wait(9 * time.Second)
			tw.WantHealthy()
		},
	}, scenario{
		// It passes 3 failed checks, and ends before the library's heartbeats give the connection up.
		Name: "stall that turns it Down", Long: true,
		Script: func(tw *twins) {
			patient := func(r *conformance.Route) string { return url(r.Addr()) + "?heartbeat=60" }
			tw.Library.Plain = func(r *conformance.Route) (*amqp.Connection, error) { return amqp.Dial(patient(r)) }
			tw.Library.Driver = func(r *conformance.Route) deps.Driver[*amqp.Connection] { return amqpdep.Driver(patient(r)) }
			tw.Start()
			tw.Send(traffic{Every: time.Second, Deadline: 2 * conformance.Patience})
			tw.Inflict((*faultproxy.Proxy).Freeze)
			tw.WantDown()
			tw.Wait(5 * time.Second)
			tw.Restore()
			tw.WantHealthy()
			for _, twin := range tw.All[1:] {
				if n := twin.Proxies[0].Accepted(); n != 1 {
					twin.Failf("it has opened %d connections, though the first has never failed", n)
				}
			}
		},
	})
}

func (b *broker) testConsumerTwins(t *testing.T) {
	var open sessions
	// The heartbeats of a service that never starts have no clock. The recipe's own tests have one.
	var unstarted *lifecycle.Service
	conformance.NewService(t, fx.Populate(&unstarted))
	l := b.library()
	l.Every, l.Prepare = time.Second, b.declare
	l.Only = func(f conformance.Form) bool { return f.Access == conformance.Handle }
	l.Publish = func(_ context.Context, r conformance.Request) error {
		return b.do(func(channel *amqp.Channel) error { return channel.Publish("", r.ID, false, false, message(r)) })
	}
	l.Consume = func(intake, work context.Context, conn *amqp.Connection, route *conformance.Route, handled func(int)) error {
		conn, err := open.connection(route, conn)
		if err != nil {
			return err
		}
		recipe := consumer{service: unstarted, queue: route.ID, stallAfter: time.Minute, handle: func(_ context.Context, d amqp.Delivery) error {
			number, err := strconv.Atoi(d.MessageId)
			handled(number)
			return err
		}}
		return recipe.consume(intake, work, conn)
	}
	conformance.RunTwins(t, l)
}
