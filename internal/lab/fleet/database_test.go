//go:build linux && long

package fleet_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/readyfx/readyfx/internal/lab/servers"
)

// A database is a PostgreSQL server that logs its connections.
type database struct {
	*servers.PostgresServer
	t   *testing.T
	log string
}

func startDatabase(t *testing.T) database {
	t.Helper()
	// The server may run as another user, to whom t.TempDir is closed.
	dir, err := os.MkdirTemp("", "readyfx-fleet")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o733))
	db := database{t: t, log: filepath.Join(dir, "log")}
	db.PostgresServer = servers.Postgres(t, "max_connections=200", "shared_buffers=8MB",
		"logging_collector=on", "log_directory="+dir, "log_filename=log", "log_connections=on", "log_line_prefix=%n ")
	db.with(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "create table orders (item text)")
		return err
	})
	return db
}

func (db database) with(use func(context.Context, *pgx.Conn) error) {
	db.t.Helper()
	ctx, cancel := context.WithTimeout(db.t.Context(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, db.URL(db.Addr()))
	must(db.t, err)
	defer conn.Close(ctx)
	must(db.t, use(ctx, conn))
}

func (db database) orders() (count int) {
	db.t.Helper()
	db.with(func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "select count(*) from orders").Scan(&count)
	})
	return count
}

var connectionLine = regexp.MustCompile(`(?m)^(\d+)\.(\d{3}) LOG:  connection received`)

// peakConnections returns the most connections that the server accepted in any one second after from.
func (db database) peakConnections(from time.Time) (peak int) {
	db.t.Helper()
	log, err := os.ReadFile(db.log)
	must(db.t, err)
	var millis []int64
	for _, match := range connectionLine.FindAllStringSubmatch(string(log), -1) {
		at, err := strconv.ParseInt(match[1]+match[2], 10, 64)
		must(db.t, err)
		if at >= from.UnixMilli() {
			millis = append(millis, at)
		}
	}
	slices.Sort(millis)
	for first, at := range millis {
		end, _ := slices.BinarySearch(millis, at+1000)
		peak = max(peak, end-first)
	}
	return peak
}
