package redisdep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

var (
	// sickReplies begin the replies of a server that can serve nothing. A redirection that reaches
	// the caller is among them: the client is not a cluster's.
	sickReplies = []string{"BUSY ", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MOVED ", "ASK ", "max number of clients"}
	// putOffReplies begin the replies after which go-redis retries. The command has not run.
	putOffReplies = []string{"CLUSTERDOWN", "LOADING", "MASTERDOWN", "NOREPLICAS", "READONLY", "TRYAGAIN", "max number of clients"}
	// writeRefusals begin the replies of a server that still serves reads, with what to do.
	writeRefusals = map[string]string{
		"READONLY":   "it is a replica: point the address at the master",
		"OOM":        "free memory, raise maxmemory, or set a maxmemory-policy",
		"MISCONF":    "it cannot save: check its disk",
		"NOREPLICAS": "bring its replicas back, or lower min-replicas-to-write",
	}
)

// benign is true of all but the faults: of redis.Nil and WRONGTYPE, and of the application's own errors.
func benign(err error) bool { return !isFault(err) }

// isFault reports whether err is the transport's, a timeout, or from a server that cannot serve.
func isFault(err error) bool {
	if isReply(err) {
		return hasPrefix(err, sickReplies) || remedy(err) != ""
	}
	return isTransport(err) || isLookupFailure(err) || remedy(err) != "" ||
		diagnose.IsAny(err, context.DeadlineExceeded, redis.ErrPoolTimeout, redis.ErrPoolExhausted, redis.ErrClosed)
}

// isTransport reports whether a connection has failed or timed out.
func isTransport(err error) bool {
	if diagnose.Has[*url.Error](err) {
		return false // It is some other server's, from a function that was given to a handle.
	}
	return diagnose.Has[*net.OpError](err) || diagnose.IsAny(err, io.EOF, io.ErrUnexpectedEOF, os.ErrDeadlineExceeded)
}

func isPutOff(err error) bool { return hasPrefix(err, putOffReplies) }

// isRefusedLogin reports whether the server itself has turned a new connection away.
func isRefusedLogin(err error) bool {
	return isReply(err) && (remedy(err) != "" || redis.HasErrorPrefix(err, string(errFull)))
}

// refusalWarning returns a Warning if err is a refusal of writes, a denial if the user lacks a
// permission, and otherwise nil.
func refusalWarning(err error) error {
	if redis.HasErrorPrefix(err, "NOPERM") {
		return watch.Denied(errors.New("redis answers NOPERM")) // Its own words may quote a key.
	}
	for prefix, fix := range writeRefusals {
		if redis.HasErrorPrefix(err, prefix) {
			return deps.Warn(fmt.Errorf("redis refuses writes: %w (%s)", err, fix))
		}
	}
	return nil
}

func hasPrefix(err error, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return redis.HasErrorPrefix(err, prefix) })
}

// reply is a server's answer, in our words.
type reply string

func (r reply) Error() string { return string(r) }
func (reply) RedisError()     {}

func isReply(err error) bool {
	return diagnose.Has[redis.Error](err) && !isLookupFailure(err)
}

// isLookupFailure reports whether no sentinel named a master. Such an error has no type, and wraps
// what each sentinel said, which may be redis.Nil.
func isLookupFailure(err error) bool {
	return err != nil && strings.Contains(err.Error(), lookupFailed)
}

const lookupFailed = "all sentinels specified in configuration are unreachable"

var errUnknownMaster = errors.New("a sentinel does not know the master")

// withoutNil rebuilds a failed lookup's error with errUnknownMaster in place of redis.Nil, which
// errors.Is would take for a missing key.
func withoutNil(err error) error {
	causes := []error{errUnknownMaster}
	if joined, ok := errs.As[joinedError](err); ok {
		for _, cause := range joined.Unwrap() {
			if !errors.Is(cause, redis.Nil) {
				causes = append(causes, cause)
			}
		}
	}
	return fmt.Errorf("redis: %s: %w", lookupFailed, errors.Join(causes...))
}

type joinedError interface {
	error
	Unwrap() []error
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
	switch {
	case isLookupFailure(err) && diagnose.Has[net.Error](err) && tlsFix == "":
		return "" // the sentinel that is away may know better
	case isLookupFailure(err) && diagnose.IsAny(err, redis.Nil, errUnknownMaster):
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
	if watch.IsWarning(err) {
		return diagnose.Name(server, withRemedy(err), passwords...)
	}
	return diagnose.Check(server, err, remedy, passwords...)
}

func withRemedy(err error) error {
	if fix := remedy(err); fix != "" {
		return fmt.Errorf("%w (%s)", err, fix)
	}
	return err
}
