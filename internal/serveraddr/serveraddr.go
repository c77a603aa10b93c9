// Package serveraddr checks the addresses of servers that users configure, without
// ever quoting one, since any part of a malformed address may be a password.
package serveraddr

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ErrEmpty is the error for an empty address, which client libraries take for localhost.
var ErrEmpty = errors.New("the address is empty: set it, or switch the dependency off")

// Trim removes what an editor or a secret file leaves around an address.
func Trim(address string) string {
	return strings.TrimSpace(strings.TrimPrefix(address, "\ufeff"))
}

// ValidPort reports whether port is a number from 1 to 65535.
func ValidPort(port string) bool {
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}

// CheckScheme fails unless address begins with one of the schemes.
func CheckScheme(address string, schemes ...string) error {
	if address == "" {
		return ErrEmpty
	}
	if scheme, _, found := strings.Cut(address, "://"); !found || !slices.Contains(schemes, strings.ToLower(scheme)) {
		return fmt.Errorf("the address must start with %s://", strings.Join(schemes, ":// or "))
	}
	return nil
}

// ParseURL parses a server's URL, which must have one of the schemes and, unless that is unix, a
// host. Its errors never quote the URL: in a malformed one, any part may be the password.
func ParseURL(address string, schemes ...string) (*url.URL, error) {
	if err := CheckScheme(address, schemes...); err != nil {
		return nil, err
	}
	u, err := url.Parse(address)
	if err == nil && u.Scheme == "unix" {
		return u, nil
	}
	// An @ past the host means that a password held a / ? or #, and its head was read as the host.
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, errors.New("the address is not a valid URL: check its host and port, " +
			"and percent-encode special characters in its password")
	}
	if u.Hostname() == "" {
		return nil, errors.New("the address names no host: add one, even if it is localhost")
	}
	if u.Port() != "" && !ValidPort(u.Port()) {
		return nil, errors.New("the address has a port outside 1 to 65535")
	}
	return u, nil
}
