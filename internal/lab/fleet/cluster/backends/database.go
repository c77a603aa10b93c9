//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	dataDir      = "/tmp/data"
	passwordFile = "/tmp/password"
	accessFile   = dataDir + "/pg_hba.conf"
)

// A database is PostgreSQL in a child process.
type database struct{ postgres *exec.Cmd }

func startDatabase() (*database, error) {
	if err := os.WriteFile(passwordFile, []byte(*password), 0o600); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*stepTimeout)
	defer cancel()
	initdb := exec.CommandContext(ctx, filepath.Join(*postgresDir, "initdb"), "-D", dataDir, "-U", "shop",
		"--pwfile", passwordFile, "--auth=md5", "--no-sync", "--no-locale", "--encoding=UTF8")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	if err := os.WriteFile(accessFile, []byte("host all all all md5\n"), 0o600); err != nil {
		return nil, err
	}
	db := new(database)
	if err := db.mend(); err != nil {
		return nil, err
	}
	return db, db.with(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "create table orders (item text)")
		return err
	})
}

// fail makes a fast shutdown, which ends every session.
func (db *database) fail() error {
	if err := db.postgres.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	defer time.AfterFunc(stepTimeout, func() { _ = db.postgres.Process.Kill() }).Stop() // Wait reports the kill.
	return db.postgres.Wait()
}

// mend returns once the server takes connections.
func (db *database) mend() error {
	db.postgres = exec.Command(filepath.Join(*postgresDir, "postgres"), "-D", dataDir, "-h", "*",
		"-c", "unix_socket_directories=", "-c", "fsync=off", "-c", "shared_buffers=8MB")
	db.postgres.Stderr = os.Stderr
	if err := db.postgres.Start(); err != nil {
		return err
	}
	return db.with(func(ctx context.Context, conn *pgx.Conn) error { return conn.Ping(ctx) })
}

func (db *database) orders() (count int, err error) {
	err = db.with(func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "select count(*) from orders").Scan(&count)
	})
	return count, err
}

// with waits for a connection, and lends it to use.
func (db *database) with(use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		conn, err := pgx.Connect(ctx, "host=127.0.0.1 user=shop dbname=postgres sslmode=disable password="+*password)
		if err == nil {
			defer conn.Close(ctx)
			return use(ctx, conn)
		}
		if ctx.Err() != nil {
			return err
		}
	}
}
