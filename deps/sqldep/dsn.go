package sqldep

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"net"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/internal/serveraddr"
)

// target is what a DSN says about its server. The zero value knows nothing.
type target struct {
	dialect dialect
	// checkDSN is the DSN for a check's own connection, if that differs from the service's.
	checkDSN string
	// prefersStandby is set if the DSN takes a primary only for want of a standby.
	prefersStandby bool
	addr           string
	secrets        []string
}

type dialect int

const (
	unknownDialect dialect = iota
	postgresDialect
	pqDialect
	mysqlDialect
)

var (
	mysqlDSN       = regexp.MustCompile(`(?s)^(?:[^:]*(?::(.*))?@)?[\w-]+\(([^@]*)\)/[^/]*$`)
	keyedPassword  = regexp.MustCompile(`(?i)(?:^|[\s;?&])(?:password|pwd)\s*=\s*(?:'([^']*)'|"([^"]*)"|\{([^}]*)\}|([^;&]*))`)
	passwordBefore = regexp.MustCompile(`^(?:\w+://)?[^:/@]*[:/](.+)@`)
)

// dialectOf goes by the DSN too, because a driver may hide another under any name. d may be nil.
func dialectOf(driverName string, d driver.Driver, dsn string) dialect {
	switch known := dialectOfDriver(reflect.ValueOf(d), maxWrappers); {
	case known != unknownDialect:
		return known
	case driverName == "mysql", strings.Contains(dsn, "@tcp("):
		return mysqlDialect
	case driverkit.IsPostgresURL(dsn), strings.HasPrefix(dsn, "host="):
		return postgresDialect
	}
	return unknownDialect
}

// maxWrappers is how deep dialectOfDriver looks.
const maxWrappers = 4

// dialectOfDriver goes by a driver's package, or by that of one which it wraps, as a tracer does.
func dialectOfDriver(d reflect.Value, depth int) dialect {
	for d.Kind() == reflect.Pointer || d.Kind() == reflect.Interface {
		d = d.Elem()
	}
	if d.Kind() != reflect.Struct || depth == 0 {
		return unknownDialect
	}
	switch path := d.Type().PkgPath(); {
	case path == "github.com/lib/pq":
		return pqDialect
	case strings.HasPrefix(path, "github.com/jackc/pgx/"):
		return postgresDialect
	case path == "github.com/go-sql-driver/mysql":
		return mysqlDialect
	}
	for i := range d.NumField() {
		if field := d.Field(i); field.Type().Implements(reflect.TypeFor[driver.Driver]()) {
			if wrapped := dialectOfDriver(field, depth-1); wrapped != unknownDialect {
				return wrapped
			}
		}
	}
	return unknownDialect
}

// readDSN refuses what the driver would accept until its first connection, or take for localhost.
func readDSN(d dialect, dsn string) (t target, err error) {
	switch {
	case d == unknownDialect, strings.HasPrefix(dsn, "registeredConnConfig"): // That is from pgx's stdlib.RegisterConnConfig.
		t = readUnknown(dsn)
	case d == mysqlDialect:
		t, err = readMySQL(dsn)
	default:
		t, err = readPostgres(dsn, d == pqDialect)
	}
	t.dialect = d
	return t, err
}

func readPostgres(dsn string, pq bool) (target, error) {
	settings, err := driverkit.ParsePostgres(dsn)
	if err != nil {
		return target{}, err
	}
	if !settings.HasHost() {
		return target{}, driverkit.ErrNoPostgresHost
	}
	t := target{secrets: settings.Secrets(), prefersStandby: settings["target_session_attrs"] == "prefer-standby"}
	if hosts := cmp.Or(settings["host"], os.Getenv("PGHOST")); hosts != "" {
		ports := strings.Split(settings["port"], ",")
		var addrs []string
		for i, host := range strings.Split(hosts, ",") {
			addrs = append(addrs, net.JoinHostPort(host, cmp.Or(ports[min(i, len(ports)-1)], os.Getenv("PGPORT"), "5432")))
		}
		t.addr = strings.Join(addrs, ", ")
	}
	if !pq {
		return t, nil
	}

	const timeout = "connect_timeout=30" // It is lib/pq's only bound on a handshake.
	bounded := settings["connect_timeout"]+os.Getenv("PGCONNECT_TIMEOUT") != ""
	if !driverkit.IsPostgresURL(dsn) {
		if !bounded {
			t.checkDSN = timeout + " " + dsn
		}
		return t, nil
	}
	u, err := url.Parse(dsn) // So will lib/pq.
	if err != nil || u.Fragment != "" {
		return target{}, errors.New("the DSN is not a valid URL: percent-encode special characters in its password")
	}
	if !bounded {
		u.RawQuery = strings.TrimSuffix(timeout+"&"+u.RawQuery, "&")
		t.checkDSN = u.String()
	}
	return t, nil
}

func readMySQL(dsn string) (target, error) {
	parts := mysqlDSN.FindStringSubmatch(dsn)
	if parts == nil || parts[2] == "" || strings.HasPrefix(parts[2], ":") {
		return target{}, errors.New("the DSN must have the form user:password@tcp(host:port)/database, " +
			"and name a host even if it is localhost")
	}
	return target{addr: parts[2], secrets: []string{parts[1]}}, nil
}

// readUnknown refuses nothing: the DSN may be a file's name.
func readUnknown(dsn string) target {
	t := target{}
	for _, match := range keyedPassword.FindAllStringSubmatch(dsn, -1) {
		value := strings.Join(match[1:], "")
		firstWord, _, _ := strings.Cut(value, " ") // Spaces may part the pairs.
		t.secrets = append(t.secrets, value, firstWord)
	}
	if match := passwordBefore.FindStringSubmatch(dsn); match != nil {
		t.secrets = append(t.secrets, match[1])
	}
	if scheme, _, found := strings.Cut(dsn, "://"); found && scheme != "file" {
		if u, err := serveraddr.ParseURL(dsn, strings.ToLower(scheme)); err == nil {
			password, _ := u.User.Password()
			t.addr, t.secrets = u.Host, append(t.secrets, password)
		}
	}
	return t
}
