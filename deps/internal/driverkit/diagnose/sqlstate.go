package diagnose

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// The remedies for a connection that a database server refuses.
const (
	FixAccess     = FixCredentials + " and the server's access rules"
	FixDatabase   = "check the database name and the user's right to connect to it"
	FixParameters = "check the DSN's parameters"
	FixTLS        = "check the DSN's TLS mode against the server's"
)

// TooManyConnections is the SQLSTATE of a server, database or role at its limit.
const TooManyConnections = "53300"

// sickStates begin the SQLSTATEs that are about the server or the session, whatever the statement:
// connection, read-only, login, database, resources, shutdown, system, configuration, internal.
var sickStates = []string{"08", "25006", "28", "3D", "53", "57", "58", "F0", "XX"}

// SQLState returns the five-character code in err, or "" if it has none.
func SQLState(err error) string {
	var reply interface{ SQLState() string }
	if errors.As(err, &reply) {
		return reply.SQLState()
	}
	return ""
}

// HealthySQLState reports whether state is a healthy server's verdict on one statement.
func HealthySQLState(state string) bool {
	const statementCancelled = "57014"
	return state == statementCancelled ||
		state != "" && !slices.ContainsFunc(sickStates, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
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
	}
	// Only as pgx's last word: with sslmode=prefer it goes on to try without TLS.
	if text := err.Error(); strings.HasSuffix(text, "server refused TLS connection") ||
		strings.HasSuffix(text, "SSL is not enabled on the server") {
		return FixTLS
	}
	return TLSRemedy(err)
}

// pgxArgumentFault matches pgx's errors about arguments and destinations, which have no type.
var pgxArgumentFault = regexp.MustCompile(`failed to encode args\[|expected \d+ arguments, got \d+|` +
	`mismatched param and argument count|number of field descriptions must equal number of destinations`)

// IsPgxArgumentError reports whether pgx refused a statement's arguments or its destinations.
func IsPgxArgumentError(err error) bool { return pgxArgumentFault.MatchString(err.Error()) }
