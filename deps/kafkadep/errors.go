package kafkadep

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

var errNotLetIn = errors.New("it greets the client and then hangs up, as it does on missing or wrong credentials")

// benign reports whether err is anything but a fault of the network or the brokers.
func benign(err error) bool {
	if code, ok := errs.As[*kerr.Error](err); ok {
		return !code.Retriable && !diagnose.IsAny(err, kerr.UnknownServerError, kerr.SaslAuthenticationFailed) ||
			// These can be retried, but are about one record or a topic that the caller has named.
			diagnose.IsAny(err, kerr.CorruptMessage, kerr.UnknownTopicOrPartition, kerr.ConcurrentTransactions)
	}
	return !diagnose.Has[net.Error](err) && !diagnose.Has[*kgo.ErrFirstReadEOF](err) && !kgo.IsRetryableBrokerErr(err) &&
		!diagnose.IsAny(err, kgo.ErrRecordTimeout, kgo.ErrRecordRetries, kgo.ErrMaxBuffered, kgo.ErrClientClosed)
}

// refusal returns a Warning if err is a broker's no to a whole kind of request, and otherwise nil.
func refusal(err error) error {
	var fix string
	switch {
	case diagnose.IsAny(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed):
		fix = "check the user's ACLs"
	case diagnose.IsAny(err, kerr.PolicyViolation, kerr.InvalidRequiredAcks, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat):
		fix = "check the client's options against the brokers' and the topic's"
	case diagnose.IsAny(err, kerr.ProducerFenced, kerr.FencedInstanceID):
		fix = "give each replica an ID of its own"
	default:
		return nil
	}
	return deps.Warn(fmt.Errorf("kafka refuses the service's requests (%s): %w", fix, err))
}

// isThrottled recognises Amazon MSK's limit on new connections, which has the code of a wrong password.
func isThrottled(err error) bool {
	return errors.Is(err, kerr.SaslAuthenticationFailed) && strings.Contains(err.Error(), "Too many connects")
}

// remedy says what to change, if err is one that waiting cannot repair.
func remedy(err error) string {
	switch {
	case diagnose.IsAny(err, kerr.SaslAuthenticationFailed, errNotLetIn):
		return diagnose.FixCredentials + " in kgo.SASL"
	case diagnose.IsAny(err, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return "check that the listener uses this SASL mechanism"
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return "allow this user to describe the topic"
	case errors.Is(err, kerr.InvalidTopicException):
		return "correct the topic's name"
	case strings.Contains(err.Error(), "plaintext connection speaking to a tls endpoint"):
		return "the listener wants TLS: pass kgo.DialTLSConfig"
	}
	return diagnose.TLSRemedy(err)
}

// isVerdict reports whether err is a broker's rejection, which says more than its silence.
func isVerdict(err error) bool { return remedy(err) != "" }

// describe words a check's error.
func describe(topic string, err error) error {
	if isThrottled(err) {
		// That says nothing about the connections that the client has.
		return watch.Inconclusive(diagnose.Name(serverName(topic)+" is throttling logins", err))
	}
	return diagnose.Check(serverName(topic), err, remedy)
}

func serverName(topic string) string { return fmt.Sprintf("kafka topic %q", topic) }
