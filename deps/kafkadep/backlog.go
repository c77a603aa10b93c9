package kafkadep

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/internal/watch"
)

const (
	// stallAfter is how long records may wait, beyond their linger, before that is a Warning.
	stallAfter = 3 * time.Second
	// stallLasts bridges the gaps in which records that reach their deadlines empty the buffer.
	stallLasts = 5 * time.Second
	// pauseAfter is how long records must have waited for their leaving to be news.
	pauseAfter  = time.Second
	sampleEvery = 100 * time.Millisecond
)

// backlog notices records that are not being acknowledged. franz-go retries a refused
// write without end and tells no hook of it, and the metadata may look healthy throughout.
type backlog struct {
	client *kgo.Client
	hooks  *hooks // It is nil for a Provided client, of which only the buffer's size is known.

	stalled atomic.Bool
	warns   atomic.Bool // It is set during a stall, and after it until records are seen to go through.
}

// progress is one reading of a client's buffer.
type progress struct {
	waiting, acknowledged, failed, samplesEnded int64
	hasSample                                   bool
}

func (b *backlog) read() progress {
	p := progress{waiting: b.client.BufferedProduceRecords()}
	if h := b.hooks; h != nil {
		p.acknowledged, p.failed, p.samplesEnded, p.hasSample = h.acknowledged.Load(), h.failed.Load(), h.samplesEnded.Load(), h.sample.Load() != nil
	}
	return p
}

// movedSince reports whether the records that were waiting at an earlier reading may have left.
func (p progress) movedSince(earlier progress) bool {
	if p.hasSample {
		return p.samplesEnded != earlier.samplesEnded || !earlier.hasSample
	}
	return p.waiting == 0 || p.waiting < earlier.waiting || p.acknowledged+p.failed != earlier.acknowledged+earlier.failed
}

// watch has the status follow the backlog, and returns when the client is closed.
func (b *backlog) watch(calls *watch.Calls) {
	if setting[bool](b.client, kgo.ManualFlushing) {
		return
	}
	patience := stallAfter + setting[time.Duration](b.client, kgo.ProducerLinger)
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	var (
		last, atMove, atStall progress
		moved, lastStalled    = time.Now(), time.Time{}
	)
	for {
		select {
		case <-b.client.Context().Done():
			return
		case <-ticker.C:
		}
		now := b.read()
		if now.movedSince(last) {
			if time.Since(moved) >= pauseAfter && (b.hooks == nil || now.acknowledged > last.acknowledged) {
				calls.Resumed()
			}
			moved, atMove = time.Now(), now
		}
		last = now
		// Without hooks, a size that stays the same may be that of a steady flow.
		stalled := time.Since(moved) >= patience && (b.hooks != nil || now.waiting > atMove.waiting)
		if stalled {
			lastStalled, atStall = time.Now(), now
		}
		flows := now.acknowledged > atStall.acknowledged && now.failed == atStall.failed
		warns := stalled || time.Since(lastStalled) < stallLasts && !flows
		if wasStalled, warned := b.stalled.Swap(stalled), b.warns.Swap(warns); wasStalled != stalled || warned != warns {
			calls.CheckSoon()
		}
	}
}

func (b *backlog) warning() error {
	if !b.warns.Load() {
		return nil
	}
	return fmt.Errorf("records have waited over %v to be acknowledged, and %d are buffered: "+
		"check the topic's in-sync replicas against min.insync.replicas, the brokers' disks and quotas, and the network",
		stallAfter, b.client.BufferedProduceRecords())
}
