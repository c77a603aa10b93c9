package kafkadep

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/internal/serveraddr"
)

const defaultPort = "9092"

var (
	hostName  = regexp.MustCompile(`^[\w.-]+$`)
	topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)
)

// parseSeeds returns each seed as host:port. Its errors quote none: a malformed one may hold a password.
func parseSeeds(seeds []string) ([]string, error) {
	var addrs []string
	for i, seed := range strings.Split(strings.Join(seeds, ","), ",") {
		if seed = serveraddr.Trim(seed); seed == "" {
			continue
		}
		addr, err := parseSeed(seed)
		if err != nil {
			return nil, fmt.Errorf("seed %d %w", i+1, err)
		}
		addrs = append(addrs, addr)
	}
	if len(addrs) == 0 {
		return nil, serveraddr.ErrEmpty
	}
	return addrs, nil
}

func parseSeed(seed string) (string, error) {
	if strings.ContainsAny(seed, "/@") {
		return "", errors.New("is a URL: give host:port, and set TLS and credentials with kgo.DialTLSConfig and kgo.SASL")
	}
	host, port, err := net.SplitHostPort(seed)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(seed, "["), "]"), defaultPort
	}
	if host == "" {
		return "", errors.New("names no host: add one, even if it is localhost")
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return "", errors.New("is not host:port: correct it, and separate seeds with commas")
	}
	if !serveraddr.ValidPort(port) {
		return "", errors.New("has a port outside 1 to 65535")
	}
	return net.JoinHostPort(host, strings.TrimLeft(port, "0")), nil
}

func joinAddr(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

func validateTopic(topic string) error {
	if topic == "" {
		return errors.New("the topic is empty: set it, or switch the dependency off")
	}
	if !topicName.MatchString(topic) || topic == "." || topic == ".." {
		return errors.New("the topic's name is not valid: use up to 249 letters, digits, dots, underscores and hyphens")
	}
	return nil
}
