package sqldep

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/watch"
)

var errUnparsable = errors.New("cannot parse the DSN")

var (
	// untypedFault matches the drivers' errors for a lost connection or pool that have no type to match.
	untypedFault = regexp.MustCompile("(?:^|: )(?:invalid connection|conn closed|sql: database is closed)$|failed to connect to `")
	// pqParseFault matches lib/pq's complaints about a DSN, which it makes only when it connects.
	pqParseFault = regexp.MustCompile(`^pq: (?:wrong value for|unsupported (?:sslmode|client_encoding|datestyle)|weak sslmode|could not match)`)
)

// benign reports whether err is anything but a fault of the transport, or a server that cannot serve.
func benign(err error) bool {
	if err == nil || errors.Is(err, sql.ErrNoRows) {
		return true
	}
	if state := diagnose.SQLState(err); state != "" {
		return !diagnose.SickSQLState(state, err)
	}
	if reply, ok := asMySQL(err); ok {
		return !reply.sick(err)
	}
	return !diagnose.BrokenSQLTransport(err) && !errors.Is(err, driver.ErrBadConn) && !untypedFault.MatchString(err.Error())
}

// isReply reports whether err is the server's own.
func isReply(err error) bool {
	_, fromMySQL := asMySQL(err)
	return fromMySQL || diagnose.SQLState(err) != ""
}

// refusal returns a Warning if err is the server's refusal of one kind of statement, a denial if the
// user lacks a privilege, and else nil.
func (p *pool) refusal(err error) error {
	reply, _ := asMySQL(err)
	switch state := diagnose.SQLState(err); {
	case state == diagnose.ReadOnly, reply.readOnly(err):
		return diagnose.Name(p.name(), p.role.WriteRefused(err), p.secrets...)
	case diagnose.ExhaustedSQLState(state), reply.in(mysqlExhausted):
		return diagnose.Name(p.name(), driverkit.Exhausted(err), p.secrets...)
	case state == diagnose.NoPrivilege, reply.in(mysqlNoPrivilege):
		return diagnose.Name(p.name(), watch.Denied(err), p.secrets...)
	}
	return nil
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
