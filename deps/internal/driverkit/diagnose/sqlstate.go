package diagnose

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/internal/errs"
)

// The remedies for a connection that a database server refuses.
const (
	FixAccess     = FixCredentials + " and the server's access rules"
	FixDatabase   = "check the database name and the user's right to connect to it"
	FixParameters = "check the DSN's parameters"
	FixTLS        = "check the DSN's TLS mode against the server's"
)

const (
	// ReadOnly is the SQLSTATE of a write to a read-only server or transaction.
	ReadOnly = "25006"
	// NoPrivilege is that of a statement which the user may not run.
	NoPrivilege = "42501"
	// protocolViolation is PostgreSQL's for one bad statement, and PgBouncer's for all its errors.
	protocolViolation = "08P01"
)

var (
	// sickStates begin the SQLSTATEs of a server or session that cannot serve, whatever the statement:
	// connection, login, database, connection limit, shutdown, system, configuration, corruption.
	sickStates = []string{"08", "28", "3D", "53300", "57P", "58", "F0", "XX001", "XX002"}
	// badStatement matches the protocol violations that a statement's arguments can cause.
	badStatement = regexp.MustCompile(`bind message|invalid message format|insufficient data left|invalid string in message`)
)

// SQLState returns the five-character code in err, or "" if it has none.
func SQLState(err error) string {
	var reply interface{ SQLState() string }
	if errors.As(err, &reply) {
		return reply.SQLState()
	}
	return ""
}

// SickSQLState reports whether err, which has that SQLSTATE, says that the server cannot serve.
func SickSQLState(state string, err error) bool {
	if state == protocolViolation && badStatement.MatchString(err.Error()) {
		return false
	}
	return slices.ContainsFunc(sickStates, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}

// ExhaustedSQLState reports whether state says that the server lacks the disk or memory for a statement.
func ExhaustedSQLState(state string) bool {
	return state == "53000" || state == "53100" || state == "53200"
}

// BrokenSQLTransport reports whether err is a timeout, or a connection that has failed or could
// not be made. An HTTP client's error, as from inside a transaction, is some other server's.
func BrokenSQLTransport(err error) bool {
	if _, overHTTP := errs.As[*url.Error](err); overHTTP {
		return false
	}
	_, socket := errs.As[*net.OpError](err)
	_, lookup := errs.As[*net.DNSError](err)
	return socket || lookup || IsAny(err, context.DeadlineExceeded, os.ErrDeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, net.ErrClosed)
}

// SQLRemedy says what to change, if err is a failure to connect that waiting cannot repair.
func SQLRemedy(err error) string {
	switch SQLState(err) {
	case "28000", "28P01":
		return FixAccess
	case "3D000", "42501":
		return FixDatabase
	case "22023", "42601", "42602", "42704", "55P02":
		return FixParameters
	case protocolViolation:
		switch text := err.Error(); {
		case strings.Contains(text, "authentication failed"):
			return FixAccess
		case strings.Contains(text, "no such database"):
			return FixDatabase
		case strings.Contains(text, "unsupported startup parameter"):
			return FixParameters
		}
	}
	// Only as pgx's last word: with sslmode=prefer it goes on to try without TLS.
	if text := err.Error(); strings.HasSuffix(text, "server refused TLS connection") ||
		strings.HasSuffix(text, "SSL is not enabled on the server") {
		return FixTLS
	}
	return TLSRemedy(err)
}
