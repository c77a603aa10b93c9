package pgxdep

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
	"github.com/readyfx/readyfx/internal/watch"
)

// benign reports whether err is anything but a fault of the transport, or a server that cannot serve.
func benign(err error) bool {
	if err == nil || errors.Is(err, pgx.ErrNoRows) {
		return true
	}
	if _, connecting := errs.As[*pgconn.ConnectError](err); connecting {
		return false
	}
	if state := diagnose.SQLState(err); state != "" {
		return !diagnose.SickSQLState(state, err)
	}
	text := err.Error()
	return !diagnose.BrokenSQLTransport(err) && !strings.HasSuffix(text, "conn closed") && !strings.HasSuffix(text, "closed pool")
}

// isReply reports whether err is the server's own.
func isReply(err error) bool { return diagnose.SQLState(err) != "" }

// refusal returns a Warning if err is the server's refusal of one kind of statement, a denial if the
// user lacks a privilege, and else nil.
func (p *pool) refusal(err error) error {
	switch state := diagnose.SQLState(err); {
	case state == diagnose.ReadOnly:
		return diagnose.Name(p.name, p.role.WriteRefused(err), p.config.ConnConfig.Password)
	case diagnose.ExhaustedSQLState(state):
		return diagnose.Name(p.name, driverkit.Exhausted(err), p.config.ConnConfig.Password)
	case state == diagnose.NoPrivilege:
		return diagnose.Name(p.name, watch.Denied(err), p.config.ConnConfig.Password)
	}
	return nil
}

// wrongRoleMessages are pgx's refusals of a server's role. They are matched as text because
// pgx has error values for them only from version 5.11.
var wrongRoleMessages = []string{
	"read only connection",
	"connection is not read only",
	"server is in standby mode",
	"server is not in hot standby mode",
}

// isWrongRole reports whether a server is not what target_session_attrs asks for.
func isWrongRole(err error) bool {
	return err != nil && slices.ContainsFunc(wrongRoleMessages, func(message string) bool {
		return strings.Contains(err.Error(), message)
	})
}

// remedy says what to change, if err is one that waiting cannot repair.
func remedy(err error) string {
	if _, connecting := errs.As[*pgconn.ConnectError](err); !connecting {
		return "" // A failed AfterConnect may have the same codes, and be waiting for a migration.
	}
	return diagnose.SQLRemedy(err)
}

// describe words a check's error.
func (p *pool) describe(err error) error {
	return diagnose.Check(p.name, err, remedy, p.config.ConnConfig.Password)
}

// addresses lists each server once, though pgx has an entry for each TLS mode that it may try.
func addresses(config *pgx.ConnConfig) []string {
	_, first := pgconn.NetworkAddress(config.Host, config.Port)
	all := []string{first}
	for _, fallback := range config.Fallbacks {
		_, addr := pgconn.NetworkAddress(fallback.Host, fallback.Port)
		all = append(all, addr)
	}
	return slices.Compact(all)
}
