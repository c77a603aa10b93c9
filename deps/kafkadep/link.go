package kafkadep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/readyfx/readyfx/internal/errs"
)

// Before this version, a metadata request cannot decline to create its topic.
const declinesCreation = 4

type dialFunc = func(ctx context.Context, network, addr string) (net.Conn, error)

// link is a probe's connection to one broker.
type link struct {
	addr    string
	client  *kgo.Client
	cancel  context.CancelFunc
	hasSASL bool
	refused atomic.Bool // the broker hung up where it would for want of credentials
}

// borrowed hides a mechanism's Close, which is the service's client's to call.
type borrowed struct{ sasl.Mechanism }

// newLink connects as service does, without its hooks, logger or group.
func newLink(service *kgo.Client, addr string) (*link, error) {
	var mechanisms []sasl.Mechanism
	for _, mechanism := range setting[[]sasl.Mechanism](service, kgo.SASL) {
		mechanisms = append(mechanisms, borrowed{mechanism})
	}
	oldest := new(kversion.Versions)
	oldest.SetMaxKeyVersion(kmsg.Metadata.Int16(), declinesCreation)
	ctx, cancel := context.WithCancel(service.Context())
	l := &link{addr: addr, cancel: cancel, hasSASL: len(mechanisms) > 0}
	var err error
	l.client, err = kgo.NewClient(
		kgo.WithContext(ctx), kgo.SeedBrokers(addr), kgo.Dialer(explainReset(setting[dialFunc](service, kgo.Dialer))), kgo.SASL(mechanisms...),
		kgo.ClientID(setting[string](service, kgo.ClientID)),
		kgo.MinVersions(oldest), kgo.MaxVersions(setting[*kversion.Versions](service, kgo.MaxVersions)),
		kgo.RequestTimeoutOverhead(setting[time.Duration](service, kgo.RequestTimeoutOverhead)),
		kgo.DisableClientMetrics(), kgo.WithHooks(l),
	)
	if err != nil {
		cancel()
		return nil, fmt.Errorf("broker %s: %w", addr, err)
	}
	return l, nil
}

// explainReset names TLS when a broker resets a handshake. franz-go does so only for a clean close,
// but a plaintext listener hangs up with the greeting unread, which resets the connection.
func explainReset(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if op, ok := errs.As[*net.OpError](err); ok && op.Op == "read" && !op.Timeout() {
			err = fmt.Errorf("%w (the broker hung up in the handshake: does its listener use TLS?)", err)
		}
		return conn, err
	}
}

// OnBrokerRead sees which request a broker hung up on, which franz-go's error does not tell.
func (l *link) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	guarded := kmsg.Metadata
	if l.hasSASL {
		guarded = kmsg.SASLAuthenticate
	}
	l.refused.Store(key == guarded.Int16() && errors.Is(err, io.EOF))
}

// ask fetches the topic's metadata from the broker itself, past franz-go's cache and retries.
// If ctx ends meanwhile, so does the link: franz-go logs in without regard to a request's context.
func (l *link) ask(ctx context.Context, topic string) (*kmsg.MetadataResponse, error) {
	defer context.AfterFunc(ctx, l.cancel)()
	answer, err := l.request(ctx, topic)
	if err != nil && l.refused.Swap(false) {
		// Once may be a restart. A broker that greets again and hangs up again means it.
		if answer, err = l.request(ctx, topic); err != nil && l.refused.Load() {
			err = errNotLetIn
		}
	}
	if err != nil {
		return nil, fmt.Errorf("broker %s: %w", l.addr, err)
	}
	return answer, nil
}

func (l *link) request(ctx context.Context, topic string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	return request.RequestWith(ctx, l.client.SeedBrokers()[0])
}

// close does nothing to a nil link.
func (l *link) close() {
	if l != nil {
		l.cancel()
		l.client.Close()
	}
}
