package sqldep

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/internal/watch"
)

// plainDriver has none of database/sql's optional interfaces. Its DSN is a key of plainServers.
type plainDriver struct{}

var plainServers sync.Map

func init() { sql.Register("plain", plainDriver{}) }

func (plainDriver) Open(dsn string) (driver.Conn, error) {
	server, _ := plainServers.Load(dsn)
	return server.(*plainServer), nil
}

// plainServer fails every statement with its reply.
type plainServer struct{ reply error }

func (s *plainServer) Prepare(string) (driver.Stmt, error) { return nil, s.reply }
func (s *plainServer) Begin() (driver.Tx, error)           { return nil, s.reply }
func (s *plainServer) Close() error                        { return nil }

type stateError string

func (s stateError) Error() string    { return "SQLSTATE " + string(s) }
func (s stateError) SQLState() string { return string(s) }

// openPlain returns a pool of one, on a server that answers with a syntax error.
func openPlain(t *testing.T) (deps.Driver[*sql.DB], *sql.DB, *plainServer) {
	t.Helper()
	server, dsn := &plainServer{stateError("42601")}, "file="+t.Name()+";pwd=QQ"
	plainServers.Store(dsn, server)
	d := Driver("plain", dsn, nil, func(db *sql.DB) { db.SetMaxOpenConns(1) })
	db, err := d.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close(context.Background(), db) }) // A test that cares has looked already.
	return d, db, server
}

func TestNewRefuses(t *testing.T) {
	t.Setenv("PGHOST", "")
	t.Setenv("PGSERVICE", "")
	for _, test := range []struct{ name, dsn, want string }{
		{"plane", "file", `not among those registered, [`},
		{"", "file", "import the driver's package"},
		{"postgres://app:QQ@db", "plain", `"plain"`},
		{"plain", " \n", "empty"},
		{"plain", "postgres://app:QQ@/shop", "names no host"},
		{"plain", "postgres://app:QQ@QQ@db", "percent-encode"},
		{"plain", "host= password=QQ", "single quotes"},
		{"plain", "app:QQ@tcp()/shop", "name a host"},
	} {
		_, err := Driver(test.name, test.dsn).New()
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "QQ") {
			t.Errorf("%q, %q: got %v, want %q", test.name, test.dsn, err, test.want)
		}
	}
}

func TestPoolKeepsTheLibrarysSettings(t *testing.T) {
	db, err := Driver("plain", "postgres://db/shop").New()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if limit := db.Stats().MaxOpenConnections; limit != 0 {
		t.Errorf("the limit is %d", limit)
	}
	for field, set := range map[string]func(time.Duration){"maxIdleTime": db.SetConnMaxIdleTime, "maxLifetime": db.SetConnMaxLifetime} {
		before, _ := setting(db, field)
		set(time.Hour)
		if after, known := setting(db, field); before != 0 || after != time.Hour || !known {
			t.Errorf("%s reads %v, and %v once set to an hour (known: %v)", field, before, after, known)
		}
	}
}

func TestRetiringRestoresTheLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, db, _ := openPlain(t)
		db.SetConnMaxLifetime(time.Hour)
		p := newPool(db, nil)
		p.retire()
		p.retire()
		during, _ := setting(db, "maxLifetime")
		time.Sleep(retiringFor)
		p.endRetiring()
		if after, _ := setting(db, "maxLifetime"); during != retiredAfter || after != time.Hour {
			t.Errorf("the lifetime is %v, and then %v", during, after)
		}
	})
}

func TestCheckAsksAServerThatHasNoPing(t *testing.T) {
	d, db, server := openPlain(t)
	if err := d.Check(t.Context(), db); err != nil {
		t.Errorf("a server that dislikes the statement has answered: %v", err)
	}
	server.reply = fmt.Errorf("lost QQ: %w", io.EOF)
	if err := d.Check(t.Context(), db); !errors.Is(err, io.EOF) || strings.Contains(err.Error(), "QQ") {
		t.Errorf("got %v, want EOF without the password", err)
	}
}

func TestCheckFailsAClosedPool(t *testing.T) {
	d, db, _ := openPlain(t)
	db.Close()
	if err := d.Check(t.Context(), db); err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("got %v", err)
	}
}

func TestCheckLooksPastAFullPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, db, server := openPlain(t)
		held, err := db.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer held.Close()
		if err := d.Check(t.Context(), db); !watch.IsWarning(err) || !strings.Contains(err.Error(), "SetMaxOpenConns") {
			t.Errorf("a live server behind a full pool: %v", err)
		}
		server.reply = io.EOF
		if err := d.Check(t.Context(), db); !errors.Is(err, io.EOF) {
			t.Errorf("a dead server behind a full pool: %v", err)
		}
	})
}

func TestBenign(t *testing.T) {
	for cause, want := range map[error]bool{
		sql.ErrNoRows: true, stateError("23505"): true, errors.New("Error 1062 (23000): Duplicate entry"): true,
		errors.New("the basket is empty"): true, stateError("25006"): true, &url.Error{Op: "Get", Err: io.EOF}: true,
		&net.OpError{Op: "read", Err: errors.New("reset")}: false, stateError("57P01"): false, driver.ErrBadConn: false, context.DeadlineExceeded: false,
	} {
		if got := benign(fmt.Errorf("saving: %w", cause)); got != want {
			t.Errorf("%v: benign is %v", cause, got)
		}
	}
}
