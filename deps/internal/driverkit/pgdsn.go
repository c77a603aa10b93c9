package driverkit

import (
	"errors"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/readyfx/readyfx/internal/serveraddr"
)

// ErrNoPostgresHost is the error for a DSN that PostgreSQL's clients would take for this machine.
var ErrNoPostgresHost = errors.New("the DSN names no host: add one, even if it is localhost, or set PGHOST")

var (
	errPostgresURL = errors.New("the DSN is not a valid URL: check its host and port, " +
		"and percent-encode special characters in its password")
	errPostgresKeywords = errors.New("the DSN must be a postgres:// URL or key=value pairs, " +
		"with single quotes around a value that is empty or has spaces")

	keywordPair  = regexp.MustCompile(`(?s)^([\w.]+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s'\\])(?:\\.|[^\s\\])*)|$)\s*`)
	escapedByte  = regexp.MustCompile(`(?s)\\(.)`)
	postgresURL  = regexp.MustCompile(`(?s)^postgres(?:ql)?://(?:[^:@/]*(?::([^@/]*))?@)?([^@/?]*)(?:/[^@?]*)?(?:\?(.*))?$`)
	postgresHost = regexp.MustCompile(`^(?:\[([^\]]+)\]|([^:\[\]]*))(?::(\d*))?$`)
)

// PostgresDSN holds a connection string's settings by their keywords, such as host and password.
type PostgresDSN map[string]string

// IsPostgresURL reports whether dsn is in the URL form.
func IsPostgresURL(dsn string) bool {
	return strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://")
}

// ParsePostgres reads a connection string in either of libpq's forms. Unlike the clients' own, its
// errors quote nothing: in a malformed string, any part may be the password.
func ParsePostgres(dsn string) (PostgresDSN, error) {
	if dsn == "" {
		return nil, serveraddr.ErrEmpty
	}
	parse := parseKeywords
	if IsPostgresURL(dsn) {
		parse = parsePostgresURL
	}
	settings, err := parse(dsn)
	if err != nil {
		return nil, err
	}
	// An unset variable in "host=$HOST password=..." makes the next pair the value.
	for _, key := range []string{"host", "user", "dbname"} {
		if value := settings[key]; !IsPostgresURL(dsn) && !strings.HasPrefix(value, "/") && strings.Contains(value, "=") &&
			!strings.Contains(dsn, "'"+value+"'") {
			return nil, errPostgresKeywords
		}
	}
	for port := range strings.SplitSeq(settings["port"], ",") {
		if port != "" && !serveraddr.ValidPort(port) {
			return nil, errors.New("the DSN has a port outside 1 to 65535")
		}
	}
	return settings, nil
}

// HasHost reports whether the DSN or the environment says where every server is.
func (d PostgresDSN) HasHost() bool {
	hosts, given := d["host"]
	if !given {
		if d["service"]+d["hostaddr"]+os.Getenv("PGSERVICE") != "" {
			return true
		}
		hosts = os.Getenv("PGHOST")
	}
	return !strings.Contains(","+hosts+",", ",,")
}

// Secrets returns the passwords in the DSN.
func (d PostgresDSN) Secrets() []string { return []string{d["password"], d["sslpassword"]} }

func parseKeywords(dsn string) (PostgresDSN, error) {
	settings := PostgresDSN{}
	for dsn != "" {
		pair := keywordPair.FindStringSubmatch(dsn)
		if pair == nil {
			return nil, errPostgresKeywords
		}
		settings[pair[1]] = escapedByte.ReplaceAllString(pair[2]+pair[3], "$1")
		dsn = dsn[len(pair[0]):]
	}
	return settings, nil
}

// parsePostgresURL cannot use net/url, which refuses lists of hosts and escaped socket folders.
func parsePostgresURL(dsn string) (PostgresDSN, error) {
	parts := postgresURL.FindStringSubmatch(dsn)
	if parts == nil {
		return nil, errPostgresURL
	}
	var hosts, ports []string
	for server := range strings.SplitSeq(parts[2], ",") {
		address := postgresHost.FindStringSubmatch(server)
		if address == nil {
			return nil, errPostgresURL
		}
		hosts, ports = append(hosts, address[1]+address[2]), append(ports, address[3])
	}
	settings := PostgresDSN{"password": parts[1], "port": strings.Join(ports, ",")}
	if list := strings.Join(hosts, ","); list != "" {
		settings["host"] = list
	}
	for pair := range strings.FieldsFuncSeq(parts[3], func(r rune) bool { return r == '&' }) {
		key, value, found := strings.Cut(pair, "=")
		if !found || strings.Contains(key, "@") {
			return nil, errPostgresURL
		}
		settings[key] = value
	}
	for key, value := range settings {
		var err error
		if settings[key], err = url.PathUnescape(value); err != nil {
			return nil, errPostgresURL
		}
	}
	return settings, nil
}

// PgxParseFault returns the reason in one of pgx's parse errors, without the DSN that they quote.
func PgxParseFault(err error) (reason string, ok bool) {
	text := err.Error()
	end := strings.LastIndex(text, "`: ")
	if end < 0 || !strings.HasPrefix(text, "cannot parse `") {
		return "", false
	}
	reason = text[end+len("`: "):]
	// A syntax error goes on to quote the piece at fault, which may be a password's tail.
	for _, syntax := range []string{"failed to parse as URL", "failed to parse as keyword/value"} {
		if strings.HasPrefix(reason, syntax) {
			return syntax, true
		}
	}
	return reason, true
}
