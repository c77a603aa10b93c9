package pgxdep

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

func clearEnvironment(t *testing.T) {
	for _, name := range []string{"PGHOST", "PGPORT", "PGSERVICE", "PGCONNECT_TIMEOUT"} {
		t.Setenv(name, "")
	}
}

func TestNewRefuses(t *testing.T) {
	clearEnvironment(t)
	for dsn, want := range map[string]string{
		" \n":                     "empty",
		"postgres://app:QQ@/shop": "names no host",
		"user=app password=QQ":    "names no host",
		"mysql://app:QQ@db":       "postgres:// URL",
		"host=db password = QQ sslmode=sometimes":  "sslmode",
		"postgres://app:QQ@db?pool_max_conns=lots": "pool_max_conns",
		"host=db pool_health_check_period=0s":      "period",
	} {
		_, err := Driver(dsn).New()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "QQ") {
			t.Errorf("%q: got %v, want %q", dsn, err, want)
		}
	}
}

func TestOptionsOverrideTheDSNWhichOverridesTheDefaults(t *testing.T) {
	clearEnvironment(t)
	const given = "host=db connect_timeout=7 pool_ping_timeout=2s"
	plain, err := pgxpool.ParseConfig(given) // pgx reads pool_ping_timeout only from version 5.11
	if err != nil {
		t.Fatal(err)
	}
	slower := func(config *pgxpool.Config) { config.PingTimeout = 3 * time.Second }
	for _, test := range []struct {
		dsn  string
		opt  func(*pgxpool.Config)
		want string
	}{
		{"host=db", nil, "db 5s 1s"},
		{given, nil, "db 7s " + plain.PingTimeout.String()},
		{given, slower, "db 7s 3s"},
		{"user=app", func(config *pgxpool.Config) { config.ConnConfig.Host = "other" }, "other 5s 1s"},
	} {
		config, err := configure(test.dsn, []func(*pgxpool.Config){test.opt})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s %v %v", config.ConnConfig.Host, config.ConnConfig.ConnectTimeout, config.PingTimeout); got != test.want {
			t.Errorf("%q: got %s, want %s", test.dsn, got, test.want)
		}
	}
}

func TestBenign(t *testing.T) {
	for cause, want := range map[error]bool{
		pgx.ErrNoRows: true, pgx.ErrTooManyRows: true, &pgconn.PgError{Code: "23505"}: true,
		&pgconn.PgError{Code: "57P01"}: false, io.EOF: false, context.DeadlineExceeded: false,
	} {
		if got := benign(fmt.Errorf("saving: %w", cause)); got != want {
			t.Errorf("%v: benign is %v", cause, got)
		}
	}
}
