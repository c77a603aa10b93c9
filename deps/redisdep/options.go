package redisdep

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// parse reads address with one of go-redis's parsers, once it is known to name a host.
func parse[O any](address string, parser func(string) (*O, error), schemes ...string) (*O, error) {
	address = serveraddr.Trim(address)
	parsed, err := serveraddr.ParseURL(address, schemes...)
	if err != nil {
		return nil, err
	}
	query := parsed.Query()
	options, err := parser(address)
	switch {
	case err == nil:
		return options, nil
	case query.Has("password") && strings.Contains(err.Error(), "unexpected option"):
		// What follows an & in the password reads as an option's name.
		return nil, errors.New("the address has an unknown option: remove it, or percent-encode & in the password")
	}
	password, _ := parsed.User.Password()
	return nil, redact.Error(fmt.Errorf("correct the address: %w", err), password, query.Get("password"))
}

// requireHosts refuses a list that go-redis would complete with localhost.
func requireHosts(addrs []string) error {
	if len(addrs) == 0 {
		return serveraddr.ErrEmpty
	}
	for i, addr := range addrs {
		if host, _, err := net.SplitHostPort(addr); err != nil || host == "" || strings.Contains(host, "@") {
			return fmt.Errorf("address %d of %d must be a host and a port", i+1, len(addrs))
		}
	}
	return nil
}
