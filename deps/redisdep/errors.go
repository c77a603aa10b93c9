package redisdep

import (
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
)

// sickReplies begin the replies that are about the server's state, whatever the command.
var sickReplies = []string{
	"BUSY ", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "OOM", "READONLY",
	"TRYAGAIN", "MOVED ", "ASK ", "max number of clients",
}

// benign reports whether err is a healthy server's answer, such as redis.Nil or WRONGTYPE.
func benign(err error) bool {
	return isReply(err) && remedy(err) == "" &&
		!slices.ContainsFunc(sickReplies, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

func isReply(err error) bool {
	_, ok := errs.As[redis.Error](err)
	return ok && !isLookupFailure(err)
}

// isLookupFailure reports whether no sentinel named a master. Such an error has no type, and wraps
// what each sentinel said, which may be redis.Nil.
func isLookupFailure(err error) bool {
	return err != nil && strings.Contains(err.Error(), "all sentinels specified in configuration are unreachable")
}

// unlessForbidden returns err, unless it says that the user may not run the command.
func unlessForbidden(err error, command string) error {
	if redis.IsPermissionError(err) && strings.Contains(err.Error(), command) {
		return nil
	}
	return err
}

// remedy says what to change, if err is one that waiting cannot repair.
func remedy(err error) string {
	tlsFix := diagnose.TLSRemedy(err)
	_, unreachable := errs.As[net.Error](err)
	switch {
	case isLookupFailure(err) && unreachable && tlsFix == "":
		return "" // the sentinel that is away may know better
	case isLookupFailure(err) && errors.Is(err, redis.Nil):
		return "check master_name: no sentinel knows it"
	case isLookupFailure(err) && redis.IsAuthError(err):
		return "check the sentinels' credentials"
	case isLookupFailure(err) && strings.Contains(err.Error(), "unknown command"):
		return "the address must be a sentinel's"
	case redis.HasErrorPrefix(err, "This instance has cluster support disabled"):
		return "the server is not a cluster: use redisdep.Driver"
	case redis.IsAuthError(err), redis.HasErrorPrefix(err, "AUTH "), redis.HasErrorPrefix(err, "invalid password"):
		return diagnose.FixCredentials
	case redis.HasErrorPrefix(err, "DB index is out of range"), redis.HasErrorPrefix(err, "SELECT is not allowed"):
		return "check the database number"
	}
	return tlsFix
}

// describe words a check's error.
func describe(server string, err error, passwords ...string) error {
	return diagnose.Check(server, err, remedy, passwords...)
}
