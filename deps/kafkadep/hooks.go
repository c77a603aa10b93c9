package kafkadep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/internal/watch"
)

// connectErrorLasts is how long a failure to connect stands without news. A client that
// still needs the broker tries again within a backoff and a dial timeout.
const connectErrorLasts = 20 * time.Second

// hooks follows the records and connections of a client that the driver built.
type hooks struct {
	topic        string
	awaitsAcks   bool                        // It is set before the client starts.
	calls        atomic.Pointer[watch.Calls] // It is nil until Watch.
	produced     atomic.Int64
	acknowledged atomic.Int64
	failed       atomic.Int64
	newestAcked  atomic.Int64 // It is the latest timestamp among the acknowledged records, in Unix milliseconds.
	lostTopic    atomic.Bool  // A record has failed because the topic's ID is gone.
	hasRead      atomic.Bool  // A batch of the topic has been fetched since the last good check.

	// One buffered record at a time is the sample. A record that is stuck soon becomes
	// it and stays it, however many others go through.
	sample       atomic.Pointer[kgo.Record]
	samplesEnded atomic.Int64

	mu          sync.Mutex
	unreachable map[string]connectError // The keys are the brokers' addresses.
}

type connectError struct {
	err error
	at  time.Time
}

func (h *hooks) OnNewClient(client *kgo.Client) {
	h.awaitsAcks = setting[kgo.Acks](client, kgo.RequiredAcks) != kgo.NoAck()
}

func (h *hooks) OnProduceRecordBuffered(record *kgo.Record) {
	h.produced.Add(1)
	if h.sample.Load() == nil {
		h.sample.CompareAndSwap(nil, record)
	}
}

func (h *hooks) OnProduceRecordUnbuffered(record *kgo.Record, err error) {
	if h.sample.Load() == record {
		h.sample.Store(nil)
		h.samplesEnded.Add(1)
	}
	if err == nil {
		h.acknowledged.Add(1)
		// franz-go calls this for one record at a time. The service may have dated a record ahead.
		if at := record.Timestamp.UnixMilli(); at > h.newestAcked.Load() && at <= time.Now().UnixMilli() {
			h.newestAcked.Store(at)
		}
		return
	}
	h.failed.Add(1)
	if record.Topic == h.topic && errors.Is(err, kerr.UnknownTopicID) {
		h.lostTopic.Store(true)
	}
	// The timestamp is when the record was produced, unless the service has set its own.
	if warning := refusal(err); warning != nil {
		h.calls.Load().Record(record.Context, record.Timestamp, warning)
	} else if !benign(err) && !errors.Is(err, kgo.ErrClientClosed) {
		h.calls.Load().Record(record.Context, record.Timestamp, err)
	}
}

// overtaken reports whether a record that was produced after began has been acknowledged. A partition
// keeps its order, so a write that has waited since then is held up by its own partition.
func (h *hooks) overtaken(began time.Time) bool { return h.newestAcked.Load() > began.UnixMilli() }

func (h *hooks) OnProduceBatchWritten(kgo.BrokerMetadata, string, int32, kgo.ProduceBatchMetrics) {
	if h.awaitsAcks {
		h.calls.Load().Record(context.Background(), time.Time{}, nil)
	}
}

func (h *hooks) OnFetchBatchRead(_ kgo.BrokerMetadata, topic string, _ int32, _ kgo.FetchBatchMetrics) {
	if topic == h.topic {
		h.hasRead.Store(true)
	}
	h.calls.Load().Record(context.Background(), time.Time{}, nil)
}

func (h *hooks) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	addr := joinAddr(broker.Host, broker.Port)
	h.mu.Lock()
	maps.DeleteFunc(h.unreachable, func(_ string, e connectError) bool { return time.Since(e.at) > connectErrorLasts })
	_, wasUnreachable := h.unreachable[addr]
	if err == nil {
		delete(h.unreachable, addr)
	} else {
		h.unreachable[addr] = connectError{err, time.Now()}
	}
	h.mu.Unlock()
	if wasUnreachable != (err != nil) {
		h.calls.Load().CheckSoon()
	}
}

// cannotConnect returns why the client has lately failed to connect to one of the
// leaders. The check needs only one of them, and has logged in long ago.
func (h *hooks) cannotConnect(leaders []string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(leaders, func(addr string) bool { return time.Since(h.unreachable[addr].at) < connectErrorLasts })
	if i < 0 {
		return nil
	}
	return fmt.Errorf("the client cannot connect to broker %s, which leads a partition (check that broker, and the credentials): %w",
		leaders[i], h.unreachable[leaders[i]].err)
}

// forgetConnectErrors follows an outage, which explains them.
func (h *hooks) forgetConnectErrors() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.unreachable)
}
