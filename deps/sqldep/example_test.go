package sqldep_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/sqldep"
	"github.com/readyfx/readyfx/lifecycle"
)

// The start waits for the database, and constructors may ask for the *sql.DB.
func ExampleDriver() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Critical("db", 10*time.Second, sqldep.Driver("pgx", os.Getenv("DATABASE_URL"),
			func(db *sql.DB) { db.SetMaxOpenConns(10) })),
	).Run()
}

// Each login fetches a token, and the bare *sql.DB refuses calls during an outage.
func ExampleConnector() {
	config, err := pgx.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal("DATABASE_URL is malformed")
	}
	connector := stdlib.GetConnector(*config, stdlib.OptionBeforeConnect(func(_ context.Context, config *pgx.ConnConfig) error {
		token, err := os.ReadFile("/var/run/secrets/database/token")
		config.Password = string(token)
		return err
	}))
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		deps.Critical("db", 10*time.Second, sqldep.Connector(connector), deps.Guarded()),
	).Run()
}

// The service keeps its own constructor, and closes the pool itself.
func ExampleProvided() {
	fx.New(
		lifecycle.Module(lifecycle.Config{Addr: ":8080"}),
		fx.Provide(func(lc fx.Lifecycle) (*sql.DB, error) {
			db, err := sql.Open("pgx", "postgres://db/shop?connect_timeout=5")
			if err != nil {
				return nil, err
			}
			lc.Append(fx.StopHook(db.Close))
			return db, nil
		}),
		deps.Critical("db", 10*time.Second, sqldep.Provided()),
	).Run()
}

// A faulty address is refused before any dial, and the error does not quote it.
func ExampleDriver_misconfigured() {
	_, err := sqldep.Driver("pgx", "postgres://app:secret@db:99999/shop").New()
	fmt.Println(err)
	// Output: database: the DSN has a port outside 1 to 65535
}
