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
	dsn     string // as the driver gets it
	remote  bool
	addr    string
	secrets []string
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

// dialectOf goes by the DSN too, because a driver may be wrapped under any name. d may be nil.
func dialectOf(driverName string, d driver.Driver, dsn string) dialect {
	switch {
	case strings.HasPrefix(dsn, "registeredConnConfig"): // from pgx's stdlib.RegisterConnConfig
		return unknownDialect
	case isPQ(d):
		return pqDialect
	case strings.HasPrefix(packageOf(d), "github.com/jackc/pgx/"):
		return postgresDialect
	case driverName == "mysql", strings.Contains(dsn, "@tcp("), packageOf(d) == "github.com/go-sql-driver/mysql":
		return mysqlDialect
	case driverkit.IsPostgresURL(dsn), strings.HasPrefix(dsn, "host="):
		return postgresDialect
	}
	return unknownDialect
}

func isPQ(d driver.Driver) bool { return packageOf(d) == "github.com/lib/pq" }

func packageOf(d driver.Driver) string {
	if d == nil {
		return ""
	}
	t := reflect.TypeOf(d)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.PkgPath()
}

// readDSN refuses what the driver would accept until its first connection, or take for localhost.
func readDSN(d dialect, dsn string) (target, error) {
	switch d {
	case postgresDialect, pqDialect:
		return readPostgres(dsn, d == pqDialect)
	case mysqlDialect:
		return readMySQL(dsn)
	default:
		return readUnknown(dsn), nil
	}
}

func readPostgres(dsn string, pq bool) (target, error) {
	settings, err := driverkit.ParsePostgres(dsn)
	if err != nil {
		return target{}, err
	}
	if !settings.HasHost() {
		return target{}, driverkit.ErrNoPostgresHost
	}
	t := target{dsn: dsn, remote: true, secrets: settings.Secrets()}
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

	const timeout = "connect_timeout=10" // lib/pq's only bound on a handshake
	bounded := settings["connect_timeout"]+os.Getenv("PGCONNECT_TIMEOUT") != ""
	if !driverkit.IsPostgresURL(dsn) {
		if !bounded {
			t.dsn = timeout + " " + dsn
		}
		return t, nil
	}
	u, err := url.Parse(dsn) // as lib/pq will
	if err != nil || u.Fragment != "" {
		return target{}, errors.New("the DSN is not a valid URL: percent-encode special characters in its password")
	}
	if !bounded {
		u.RawQuery = strings.TrimSuffix(timeout+"&"+u.RawQuery, "&")
		t.dsn = u.String()
	}
	return t, nil
}

func readMySQL(dsn string) (target, error) {
	parts := mysqlDSN.FindStringSubmatch(dsn)
	if parts == nil || parts[2] == "" || strings.HasPrefix(parts[2], ":") {
		return target{}, errors.New("the DSN must have the form user:password@tcp(host:port)/database, " +
			"and name a host even if it is localhost")
	}
	return target{dsn: dsn, remote: true, addr: parts[2], secrets: []string{parts[1]}}, nil
}

// readUnknown refuses nothing: the DSN may be a file's name.
func readUnknown(dsn string) target {
	t := target{dsn: dsn}
	for _, match := range keyedPassword.FindAllStringSubmatch(dsn, -1) {
		value := strings.Join(match[1:], "")
		firstWord, _, _ := strings.Cut(value, " ") // in case spaces part the pairs
		t.secrets = append(t.secrets, value, firstWord)
	}
	if match := passwordBefore.FindStringSubmatch(dsn); match != nil {
		t.secrets = append(t.secrets, match[1])
	}
	if scheme, _, found := strings.Cut(dsn, "://"); found && scheme != "file" {
		if u, err := serveraddr.ParseURL(dsn, strings.ToLower(scheme)); err == nil {
			password, _ := u.User.Password()
			t.remote, t.addr, t.secrets = true, u.Host, append(t.secrets, password)
		}
	}
	return t
}
