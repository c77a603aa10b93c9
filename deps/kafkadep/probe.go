package kafkadep

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit"
)

// longestSearch bounds a search that outlives its check. Each of its steps also ends at
// franz-go's own timeout.
const longestSearch = time.Minute

// probe asks about a topic on a connection of its own. On the service's, it would wait behind
// commits and heartbeats, and cut them by timing out. It is not safe for concurrent use.
type probe struct {
	client *kgo.Client
	topic  string

	link *link // It leads to the broker that last answered.
	// A login takes several round trips. On a slow network none would ever fit a check,
	// so one search at a time goes on after its check has ended.
	overdue *search
}

// search is one attempt to get an answer from one of the topic's leaders.
type search struct {
	*driverkit.Pending
	cancel context.CancelFunc

	// These are set once it has ended. There may be a link even with an error.
	link   *link
	layout layout
}

// ask returns the topic's layout. It is late if it answers an earlier call, and this one
// has had no answer in time. The seeds may be gone, so the last leaders are asked too.
func (p *probe) ask(ctx context.Context, leaders []string) (_ layout, late bool, _ error) {
	seeds, err := parseSeeds(setting[[]string](p.client, kgo.SeedBrokers))
	if err != nil {
		return layout{}, false, deps.Misconfigured(err)
	}
	addrs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(seeds, leaders))))

	answered := p.collectOverdue()
	s := p.begin(addrs, driverkit.Remaining(ctx)/2)
	if s.Wait(ctx) {
		p.close()
		p.link = s.link
		return s.layout, false, s.Err()
	}

	if answered == nil {
		answered = p.collectOverdue()
	}
	if p.overdue == nil && p.link == nil {
		p.overdue = s
	} else {
		s.abandon()
	}
	switch {
	case answered != nil:
		return answered.layout, true, answered.Err()
	case len(addrs) == 1:
		return layout{}, false, fmt.Errorf("broker %s: %w", addrs[0], ctx.Err())
	}
	return layout{}, false, fmt.Errorf("no leader was reached through the brokers %v: %w", addrs, ctx.Err())
}

// collectOverdue returns the overdue search if a broker has answered or rejected it, and takes its link.
func (p *probe) collectOverdue() *search {
	s := p.overdue
	if s == nil || !s.Ended() {
		return nil
	}
	p.overdue, p.link = nil, s.link
	if s.link == nil && !isVerdict(s.Err()) {
		return nil
	}
	return s
}

// begin starts a search, and hands it the open link.
func (p *probe) begin(addrs []string, headStart time.Duration) *search {
	ctx, cancel := context.WithTimeout(p.client.Context(), longestSearch)
	s, open := &search{cancel: cancel}, p.link
	p.link = nil
	s.Pending = driverkit.Begin(func() (err error) {
		defer cancel()
		s.link, s.layout, err = p.first(ctx, open, headStart, addrs)
		if err != nil || slices.Contains(s.layout.leaders, s.link.addr) {
			return err
		}
		// A seed may answer while the addresses that the cluster advertises are out of reach.
		s.link.close()
		if s.link, s.layout, err = p.first(ctx, nil, 0, s.layout.leaders); s.link == nil {
			return fmt.Errorf("no leader can be reached at its advertised address: %w", err)
		}
		return err
	})
	return s
}

// first asks brokers side by side, so that a frozen one hides no other, and returns the link
// that answers first. open, unless nil, is asked alone until it fails or headStart has passed.
func (p *probe) first(ctx context.Context, open *link, headStart time.Duration, addrs []string) (*link, layout, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		asking sync.WaitGroup
		once   sync.Once
		winner *link
		answer *kmsg.MetadataResponse
	)
	ask := func(l *link) error {
		its, err := l.ask(ctx, p.topic)
		if err == nil {
			once.Do(func() { winner, answer, l = l, its, nil })
			cancel()
		}
		l.close()
		return err
	}
	if open != nil {
		ended := make(chan struct{})
		asking.Go(func() {
			defer close(ended)
			_ = ask(open) // If it fails, the new links below say why.
		})
		select {
		case <-ended:
		case <-time.After(headStart):
		}
	}
	errs := make([]error, len(addrs))
	for i, addr := range addrs {
		asking.Go(func() {
			if errs[i] = ctx.Err(); errs[i] != nil {
				return
			}
			var l *link
			if l, errs[i] = newLink(p.client, addr); errs[i] == nil {
				errs[i] = ask(l)
			}
		})
	}
	asking.Wait()

	if winner == nil {
		err := errs[max(0, slices.IndexFunc(errs, isVerdict))]
		if len(addrs) > 1 {
			err = fmt.Errorf("all %d brokers failed: %w", len(addrs), err)
		}
		return nil, layout{}, err
	}
	found, err := layoutOf(answer)
	if err != nil {
		err = fmt.Errorf("broker %s: %w", winner.addr, err)
	}
	return winner, found, err
}

// abandon ends a search and closes its link. It does nothing to nil.
func (s *search) abandon() {
	if s != nil {
		s.cancel()
		_ = s.Err() // It waits for the end.
		s.link.close()
	}
}

// close leaves the probe with no connection.
func (p *probe) close() {
	p.overdue.abandon()
	p.link.close()
	p.overdue, p.link = nil, nil
}
