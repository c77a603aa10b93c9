package mongodep

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// unacknowledged is the reply that the library makes up for a write with w=0. A server's "ok" is a double.
const unacknowledged = "\x0d\x00\x00\x00\x10ok\x00\x01\x00\x00\x00\x00"

// monitored returns the client's options, with monitors that pass each event on to the user's.
func (c *client) monitored() *options.ClientOptions {
	config := *c.config
	commands, pool := *cmp.Or(config.Monitor, &event.CommandMonitor{}), *cmp.Or(config.PoolMonitor, &event.PoolMonitor{})
	return config.SetMonitor(&event.CommandMonitor{
		Started: commands.Started,
		Succeeded: func(ctx context.Context, e *event.CommandSucceededEvent) {
			if c.replied(ctx, e); commands.Succeeded != nil {
				commands.Succeeded(ctx, e)
			}
		},
		Failed: func(ctx context.Context, e *event.CommandFailedEvent) {
			if c.failed(ctx, e); commands.Failed != nil {
				commands.Failed(ctx, e)
			}
		},
	}).SetPoolMonitor(&event.PoolMonitor{Event: func(e *event.PoolEvent) {
		if c.poolChanged(e); pool.Event != nil {
			pool.Event(e)
		}
	}})
}

// replied looks into the reply, since a write that has failed is a success to the library.
func (c *client) replied(ctx context.Context, e *event.CommandSucceededEvent) {
	if string(e.Reply) == unacknowledged {
		return
	}
	code, failed := e.Reply.Lookup("writeConcernError", "code").AsInt64OK()
	if !failed {
		code, _ = e.Reply.Lookup("writeErrors", "0", "code").AsInt64OK()
	}
	if cannotServe(int(code)) {
		c.record(ctx, e.Duration, fmt.Errorf("a write has timed out or was interrupted, with code %d", code))
	} else {
		c.record(ctx, e.Duration, c.refusal(int(code)))
	}
}

func (c *client) failed(ctx context.Context, e *event.CommandFailedEvent) {
	switch {
	case e.CommandName == "getMore" && ctx.Err() != nil: // That is how a change stream ends.
	case isAnswer(e.Failure):
		c.record(ctx, e.Duration, c.refusal(codes(e.Failure)...))
	case !benign(e.Failure) || ctx.Err() != nil:
		c.record(ctx, e.Duration, c.server.Named(e.Failure))
	}
}

func (c *client) record(ctx context.Context, took time.Duration, err error) {
	c.calls.Load().Record(ctx, time.Now().Add(-took), err)
}

func (c *client) poolChanged(e *event.PoolEvent) {
	switch e.Type {
	case event.ConnectionPoolCreated:
		c.pools.Add(e.Address, int(e.PoolOptions.MaxPoolSize))
	case event.ConnectionPoolClosed:
		c.pools.Remove(e.Address)
	case event.ConnectionCreated:
		c.pools.Opened(e.Address, 1)
	case event.ConnectionClosed:
		c.pools.Opened(e.Address, -1)
	case event.ConnectionCheckedOut:
		c.pools.Taken(e.Address, e.ConnectionID, e.Duration)
	case event.ConnectionCheckedIn:
		c.pools.Returned(e.Address, e.ConnectionID)
	case event.ConnectionCheckOutFailed:
		if e.Reason == event.ReasonTimedOut {
			c.pools.GaveUp(e.Address)
		} else {
			c.checker.LoginFailed()
		}
	case event.ConnectionPoolCleared, event.ConnectionPoolReady:
		// A call that waits for a server reaches no monitor, so only a check can show it.
		c.calls.Load().CheckSoon()
	}
}
