package pgxdep

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
)

// benign reports whether err is the caller's own, or a healthy server's answer to one statement.
func benign(err error) bool {
	if _, connecting := errs.As[*pgconn.ConnectError](err); connecting || err == nil {
		return false
	}
	_, scanning := errs.As[pgx.ScanArgError](err)
	return scanning || diagnose.IsAny(err, pgx.ErrNoRows, pgx.ErrTooManyRows, pgx.ErrTxCommitRollback) ||
		diagnose.HealthySQLState(diagnose.SQLState(err)) || diagnose.IsPgxArgumentError(err)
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
		return "" // a failed AfterConnect may have the same codes, and be waiting for a migration
	}
	return diagnose.SQLRemedy(err)
}

// describe words a check's error.
func describe(config *pgxpool.Config, err error) error {
	return diagnose.Check(serverName(config), err, remedy, config.ConnConfig.Password)
}

func serverName(config *pgxpool.Config) string {
	return "postgres at " + strings.Join(addresses(config.ConnConfig), ", ")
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
