package kafkadep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// layout is what a broker says of a topic.
type layout struct {
	id                     [16]byte // It is zero from a broker without topic IDs.
	leaders                []string // They are addresses, sorted and distinct.
	partitions, leaderless int
}

// layoutOf reads an answer about one topic, and fails unless some partition has a leader.
func layoutOf(answer *kmsg.MetadataResponse) (layout, error) {
	if len(answer.Topics) != 1 {
		return layout{}, fmt.Errorf("asked about one topic, it answered about %d", len(answer.Topics))
	}
	topic := answer.Topics[0]
	switch err := kerr.ErrorForCode(topic.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return layout{}, fmt.Errorf("the topic does not exist (create it, or correct its name): %w", err)
	case err != nil:
		return layout{}, err
	case len(topic.Partitions) == 0:
		return layout{}, errors.New("the topic has no partitions yet")
	}
	brokers := make(map[int32]string, len(answer.Brokers))
	for _, broker := range answer.Brokers {
		brokers[broker.NodeID] = joinAddr(broker.Host, broker.Port)
	}
	l := layout{id: topic.TopicID, partitions: len(topic.Partitions)}
	for _, partition := range topic.Partitions {
		if addr, ok := brokers[partition.Leader]; ok && partition.ErrorCode != kerr.LeaderNotAvailable.Code {
			l.leaders = append(l.leaders, addr)
		} else {
			l.leaderless++
		}
	}
	if len(l.leaders) == 0 {
		return layout{}, fmt.Errorf("none of the topic's %d partitions has a leader", l.partitions)
	}
	slices.Sort(l.leaders)
	l.leaders = slices.Compact(l.leaders)
	return l, nil
}

func (l layout) warning() error {
	if l.leaderless == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d partitions have no leader, and their records wait: bring back a broker that has their replicas",
		l.leaderless, l.partitions)
}
