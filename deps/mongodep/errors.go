package mongodep

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/description"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

const unauthorized = 13

var (
	errNoPrimary = errors.New("the replica set has no primary")
	errNoServer  = errors.New("no server belongs to the replica set that the client asks for")
	errPoolFull  = errors.New("no check can be made, since all of the pool's connections are in use, so it may be slow or frozen: " +
		"give calls a deadline, or raise maxPoolSize")

	// These go by text, which is all that the library's errors have in common or export.
	rejectedLogin = regexp.MustCompile(`\((AuthenticationFailed|MechanismUnavailable|Unauthorized)\)|bad auth`)
	incompatible  = regexp.MustCompile(`(reports|requires) wire version`)
	poolCounts    = regexp.MustCompile(`total connections: (\d+), maxPoolSize: ([1-9]\d*)`)
)

// codes returns the codes that a server has put in err.
func codes(err error) []int {
	if reply, ok := errs.As[mongo.ServerError](err); ok {
		return slices.DeleteFunc(reply.ErrorCodes(), func(code int) bool { return code == 0 })
	} else if reply, ok := errs.As[driver.Error](err); ok && reply.Code != 0 {
		return []int{int(reply.Code)}
	}
	return nil
}

// cannotServe reports whether a code is the server's fault, and no verdict on one command.
func cannotServe(code int) bool {
	switch code {
	case 6, 7, 133, 9001, // A router cannot reach a shard.
		18, 334, // The login has failed.
		50, 89, 262, // The time has run out.
		91, 189, 11600, 11602, 13436, // It is stopping, stepping down or recovering.
		462: // It sheds load.
		return true
	}
	return false
}

// isAnswer reports whether err is nil, or a working server's verdict.
func isAnswer(err error) bool { return err == nil || len(codes(err)) > 0 && benign(err) }

// benign reports whether err is anything but a fault of the transport, or a server that cannot serve.
func benign(err error) bool {
	connecting := diagnose.Has[topology.ConnectionError](err)
	switch codes := codes(err); {
	case errors.Is(err, context.Canceled):
		return true
	case len(codes) > 0 && !connecting:
		return !slices.ContainsFunc(codes, cannotServe)
	}
	return !connecting && !diagnose.Has[topology.ServerSelectionError](err) && !diagnose.Has[driver.Error](err) &&
		!mongo.IsNetworkError(err) && !mongo.IsTimeout(err) && !errors.Is(err, mongo.ErrClientDisconnected)
}

// refusal returns a Warning if a code is the refusal of one kind of command, and else nil. It leaves
// the server's message out, which may quote documents.
func (c *client) refusal(codes ...int) error {
	for _, code := range codes {
		switch code {
		case 10107, 13435:
			return c.server.Named(c.role.WriteRefused(errors.New("it is not the primary")))
		case 371:
			return c.server.Warn(errors.New("it blocks users' writes: end that with setUserWriteBlockMode"))
		case 14031:
			return c.server.Named(driverkit.Exhausted(errors.New("it is out of disk space")))
		case 64, 100:
			return c.server.Warn(errors.New("writes miss their write concern: bring the other members back, or lower it"))
		case unauthorized:
			return c.server.Warn(errors.New("it refuses commands as unauthorized: check the user's roles"))
		}
	}
	return nil
}

// isFull reports whether err comes from a wait for a pool that is at its limit.
func isFull(err error) bool {
	counts := poolCounts.FindStringSubmatch(fmt.Sprint(err))
	return counts != nil && counts[1] == counts[2]
}

// remedy says what to change, if err is one that waiting cannot repair.
func remedy(err error) string {
	switch {
	case rejectedLogin.MatchString(err.Error()):
		return diagnose.FixCredentials + " and authSource"
	case incompatible.MatchString(err.Error()):
		return "use a server and a library whose versions fit"
	case errors.Is(err, errNoServer):
		return "check replicaSet and the hosts"
	}
	return diagnose.TLSRemedy(err)
}

// describeCheck words a check's error. The library waits out every fault, so each first reads as a timeout.
func (c *client) describeCheck(err error) error {
	if driverkit.IsTimeout(err) && !watch.IsWarning(err) {
		obstacle := c.peek(nil)
		if selection, ok := errs.As[topology.ServerSelectionError](obstacle); ok {
			set := selection.Desc
			isMember := func(s description.Server) bool { return s.Kind == description.ServerKindRSSecondary }
			lacksPrimary := set.Kind == description.TopologyKindReplicaSetNoPrimary && slices.ContainsFunc(set.Servers, isMember)
			if cause := trouble(set, !lacksPrimary); cause != nil {
				err = cause
			} else if len(set.Servers) == 0 {
				err = errNoServer
			}
		} else if c.wasFull.Load() && isFull(obstacle) {
			return c.server.Named(watch.Inconclusive(errPoolFull))
		}
	}
	return c.server.Describe(err)
}
