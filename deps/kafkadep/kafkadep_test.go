package kafkadep

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/readyfx/readyfx/internal/watch"
)

// offline fails the test if a client dials.
func offline(t *testing.T) kgo.Opt {
	return kgo.Dialer(func(_ context.Context, _, addr string) (net.Conn, error) {
		t.Errorf("dialled %s", addr)
		return nil, net.ErrClosed
	})
}

func TestSeedsAreNormalised(t *testing.T) {
	got, err := parseSeeds([]string{"\ufeffa, b:09093,", " ::1\n", "[::2]", "[::3]:1"})
	want := []string{"a:9092", "b:9093", "[::1]:9092", "[::2]:9092", "[::3]:1"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadInputIsMisconfigured(t *testing.T) {
	for _, test := range []struct {
		seed, topic, says string
		opt               kgo.Opt
	}{
		{seed: "", topic: "t", says: "address is empty"},
		{seed: " , ", topic: "t", says: "address is empty"},
		{seed: "a,:9092", topic: "t", says: "seed 2 names no host"},
		{seed: "a:", topic: "t", says: "port"},
		{seed: "a:65536", topic: "t", says: "port"},
		{seed: "user:hunter2", topic: "t", says: "port"},
		{seed: "a:1 b:2", topic: "t", says: "commas"},
		{seed: "kafka://user:hunter2@a", topic: "t", says: "is a URL"},
		{seed: "a", topic: " ", says: "topic is empty"},
		{seed: "a", topic: "..", says: "not valid"},
		{seed: "a", topic: "a/b", says: "not valid"},
		{seed: "a", topic: strings.Repeat("t", 250), says: "not valid"},
		{seed: "a", topic: "t", says: "correct the options", opt: kgo.RequestTimeoutOverhead(1)},
	} {
		_, err := Driver([]string{test.seed}, test.topic, offline(t), test.opt).New()
		if !watch.IsMisconfigured(err) || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("seed %q, topic %q: got %v, want Misconfigured with %q", test.seed, test.topic, err, test.says)
		}
	}
}

func TestTheClientHasItsLibrarysSettings(t *testing.T) {
	plain, err := kgo.NewClient(offline(t))
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	driver := Driver([]string{"kafka"}, "events", offline(t))
	client, err := driver.New()
	if err != nil {
		t.Fatal(err)
	}
	for _, option := range []string{
		"DialTimeout", "RequestTimeoutOverhead", "ProduceRequestTimeout", "RecordDeliveryTimeout", "RecordRetries",
		"RequestRetries", "MetadataMinAge", "AllowIdempotentProduceCancellation", "MaxBufferedRecords",
	} {
		if got, want := client.OptValue(option), plain.OptValue(option); got != want || want == nil {
			t.Errorf("%s is %v, want %v", option, got, want)
		}
	}
	if err := driver.Close(t.Context(), client); err != nil {
		t.Error(err)
	}
	if err := driver.Check(t.Context(), client); !errors.Is(err, kgo.ErrClientClosed) {
		t.Errorf("a check after Close: %v", err)
	}
}

func TestErrorClasses(t *testing.T) {
	for _, test := range []struct {
		err                   error
		benign, misconfigured bool
	}{
		{err: kerr.MessageTooLarge, benign: true},
		{err: kerr.RebalanceInProgress, benign: true},
		{err: kerr.SaslAuthenticationFailed, misconfigured: true},
		{err: fmt.Errorf("%w: [1f0c]: Too many connects", kerr.SaslAuthenticationFailed)},
		{err: kerr.UnsupportedSaslMechanism, benign: true, misconfigured: true},
		{err: kerr.TopicAuthorizationFailed, benign: true, misconfigured: true},
		{err: &tls.CertificateVerificationError{Err: io.EOF}, misconfigured: true},
		{err: kerr.UnknownTopicOrPartition, benign: true},
		{err: errors.New("the order has no customer"), benign: true},
		{err: kgo.ErrAborting, benign: true},
		{err: &net.OpError{Op: "dial", Err: errors.New("connection refused")}},
		{err: context.DeadlineExceeded},
		{err: kerr.UnknownServerError},
		{err: kerr.NotEnoughReplicas},
		{err: kgo.ErrMaxBuffered},
		{err: kgo.ErrRecordTimeout},
		{err: io.EOF},
	} {
		err := describe("events", fmt.Errorf("broker: %w", test.err))
		if !errors.Is(err, test.err) || benign(err) != test.benign || watch.IsMisconfigured(err) != test.misconfigured {
			t.Errorf("%v: benign %v, misconfigured %v", err, benign(err), watch.IsMisconfigured(err))
		}
	}
}

func TestPlaintextToATLSListenerIsMisconfigured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver := Driver([]string{"kafka"}, "events", kgo.Dialer(func(context.Context, string, string) (net.Conn, error) {
			client, broker := net.Pipe()
			go func() {
				defer broker.Close()
				_, _ = broker.Read(make([]byte, 4096))
				_, _ = broker.Write([]byte{21, 3, 3, 0, 2, 2, 80}) // a fatal alert, in TLS 1.2
			}()
			return client, nil
		}))
		client, err := driver.New()
		if err != nil {
			t.Fatal(err)
		}
		if err := driver.Check(t.Context(), client); !watch.IsMisconfigured(err) || !strings.Contains(err.Error(), "kgo.DialTLSConfig") {
			t.Errorf("got %v, want Misconfigured with the remedy", err)
		}
		if err := driver.Close(t.Context(), client); err != nil {
			t.Error(err)
		}
	})
}

func TestSomePartitionNeedsALeader(t *testing.T) {
	for want, leaders := range map[string][]int32{
		"[a:1] 0 <nil>": {7, 7},
		"[a:1] 2 <nil>": {7, -1, 8},
		"[] 0 none of the topic's 2 partitions has a leader": {-1, 8},
		"[] 0 the topic has no partitions yet":               nil,
	} {
		answer := &kmsg.MetadataResponse{
			Brokers: []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "a", Port: 1}},
			Topics:  make([]kmsg.MetadataResponseTopic, 1),
		}
		for _, leader := range leaders {
			answer.Topics[0].Partitions = append(answer.Topics[0].Partitions, kmsg.MetadataResponseTopicPartition{Leader: leader})
		}
		found, err := layoutOf(answer)
		if got := fmt.Sprint(found.leaders, found.leaderless, err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
