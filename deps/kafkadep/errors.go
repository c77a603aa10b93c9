package kafkadep

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
)

var errNotLetIn = errors.New("it greets the client and then hangs up, as it does on missing or wrong credentials")

// benign reports whether err is a healthy broker's answer about one record, offset or rebalance.
func benign(err error) bool {
	return diagnose.IsAny(err,
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
		kerr.OffsetOutOfRange, kerr.OffsetMetadataTooLarge,
		kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.StaleMemberEpoch)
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

// describe words a check's error.
func describe(topic string, err error) error { return diagnose.Check(serverName(topic), err, remedy) }

func serverName(topic string) string { return fmt.Sprintf("kafka topic %q", topic) }
