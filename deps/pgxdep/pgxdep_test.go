package pgxdep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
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

func TestPoolKeepsTheLibrarysSettings(t *testing.T) {
	clearEnvironment(t)
	config, err := configure("user=app", []func(*pgxpool.Config){func(config *pgxpool.Config) { config.ConnConfig.Host = "other" }})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%s %v %v", config.ConnConfig.Host, config.ConnConfig.ConnectTimeout, config.PingTimeout); got != "other 0s 0s" {
		t.Errorf("the host and the timeouts are %s", got)
	}
}

func TestOnlyOvertakenDialsThatNobodyAwaitsAreEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all dials
		gone, hangUp := context.WithCancel(t.Context())
		begin := func(caller context.Context) context.Context {
			return all.begin(context.WithoutCancel(&acquisition{Context: caller}))
		}
		abandoned, awaited := begin(gone), begin(t.Context())
		hangUp()
		time.Sleep(5 * time.Second)
		recent := begin(gone)
		all.endOvertaken(time.Now().Add(-3 * time.Second))
		if abandoned.Err() != nil {
			t.Error("a dial was ended, though logins are slow")
		}
		all.endOvertaken(time.Now())
		if abandoned.Err() == nil || awaited.Err() != nil || recent.Err() != nil {
			t.Errorf("abandoned: %v; awaited: %v; recent: %v", abandoned.Err(), awaited.Err(), recent.Err())
		}
	})
}

func TestPlaceholderNeedsNoEnvironmentAndNeverConnects(t *testing.T) {
	clearEnvironment(t)
	for _, name := range []string{"PGPORT", "PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGCONNECT_TIMEOUT", "PGTARGETSESSIONATTRS"} {
		t.Setenv(name, "nonsense")
	}
	d := Driver("")
	pool := d.Placeholder()
	if err := pool.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "no database is configured") {
		t.Errorf("a ping: %v", err)
	}
	pool.Close()
	if err := d.Check(t.Context(), pool); err == nil || !strings.Contains(err.Error(), "has been closed") {
		t.Errorf("the check of a closed pool: %v", err)
	}
	if err := d.Close(t.Context(), pool); err != nil {
		t.Error(err)
	}
}

func TestBenign(t *testing.T) {
	for cause, want := range map[error]bool{
		pgx.ErrNoRows: true, pgx.ErrTooManyRows: true, &pgconn.PgError{Code: "23505"}: true,
		errors.New("the basket is empty"): true, &pgconn.PgError{Code: "25006"}: true,
		&pgconn.PgError{Code: "08P01", Message: "bind message supplies 1 parameters"}: true,
		&pgconn.PgError{Code: "08P01", Message: "query_wait_timeout"}:                 false,
		&pgconn.PgError{Code: "57P01"}:                                                false, io.EOF: false, context.DeadlineExceeded: false,
	} {
		if got := benign(fmt.Errorf("saving: %w", cause)); got != want {
			t.Errorf("%v: benign is %v", cause, got)
		}
	}
}
