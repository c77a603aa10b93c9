package sqldep

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
)

var errUnparsable = errors.New("cannot parse the DSN")

var (
	// callerFaults mark database/sql's and the drivers' untyped errors about arguments and destinations.
	callerFaults = []string{
		"sql: Scan error on column", "sql: converting argument", "sql: expected ", "parameters but the statement requires",
		"packet for query is too large", "does not support the use of Named Parameters",
	}
	// pqParseFault matches lib/pq's complaints about a DSN, which it makes only when it connects.
	pqParseFault = regexp.MustCompile(`^pq: (?:wrong value for|unsupported (?:sslmode|client_encoding|datestyle)|weak sslmode|could not match)`)
)

// benign reports whether err is the caller's own, or a healthy server's answer to one statement.
func benign(err error) bool {
	if err == nil {
		return false
	}
	if errors.Is(err, sql.ErrNoRows) {
		return true
	}
	if state := diagnose.SQLState(err); state != "" {
		return diagnose.HealthySQLState(state)
	}
	if reply, ok := asMySQL(err); ok {
		return reply.benign()
	}
	text := err.Error()
	return diagnose.IsPgxArgumentError(err) ||
		slices.ContainsFunc(callerFaults, func(fault string) bool { return strings.Contains(text, fault) })
}

func isBusy(err error) bool {
	reply, _ := asMySQL(err)
	return diagnose.SQLState(err) == diagnose.TooManyConnections || reply.in(mysqlBusy)
}

// remedy says what to change, if err is a check's failure that waiting cannot repair.
func remedy(err error) string {
	if errors.Is(err, errUnparsable) || pqParseFault.MatchString(err.Error()) {
		return diagnose.FixParameters
	}
	return cmp.Or(mysqlRemedy(err), diagnose.SQLRemedy(err))
}

// describe words a check's error.
func (t target) describe(err error) error {
	if err == nil {
		return nil
	}
	if reason, ok := driverkit.PgxParseFault(err); ok {
		err = fmt.Errorf("%w: %s", errUnparsable, redact.Text(reason, t.secrets...))
	}
	return diagnose.Check(t.name(), err, remedy, t.secrets...)
}

func (t target) name() string {
	if t.addr == "" {
		return "database"
	}
	return "database at " + t.addr
}
