// Command cli has a server and a one-off command on one graph:
//
//	cli serve
//	cli stock ITEM
//
// It reads STOCK_URL and SESSIONS_URL, both of Redis servers, and ADDR. The
// command exits with 1 if it fails, and 2 if it is misused.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"go.uber.org/fx"

	"github.com/readyfx/readyfx/deps"
	"github.com/readyfx/readyfx/deps/redisdep"
	"github.com/readyfx/readyfx/lifecycle"
)

// graph has declarations and constructors, and leaves invokes to its users.
var graph = fx.Options(
	deps.Critical("stock", 10*time.Second, redisdep.Driver(os.Getenv("STOCK_URL"))),
	deps.Critical("sessions", 10*time.Second, redisdep.Driver(os.Getenv("SESSIONS_URL")), deps.Named()),
	fx.Provide(newWarehouse, newRouter),
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "serve":
		fx.New(server()).Run()
	case len(args) == 2 && args[0] == "stock":
		if err := printStock(args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	default:
		fmt.Fprintln(os.Stderr, "usage: cli serve | cli stock ITEM")
		os.Exit(2)
	}
}

func server() fx.Option {
	return fx.Options(graph,
		lifecycle.Module(lifecycle.Config{Addr: cmp.Or(os.Getenv("ADDR"), ":8080")}),
		lifecycle.Serve[*http.ServeMux](),
	)
}

func printStock(item string) (err error) {
	var w *warehouse
	app := fx.New(graph,
		lifecycle.Module(lifecycle.Config{}), // Without a listener there is no drain delay.
		deps.Only("stock"),
		fx.Populate(&w),
		fx.NopLogger, fx.Supply(slog.New(slog.DiscardHandler)), // Errors are returned, so nothing is logged.
	)
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	if err := app.Start(ctx); err != nil { // Each critical dependency has its own timeout.
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), app.StopTimeout())
		defer cancel()
		err = errors.Join(err, app.Stop(ctx))
	}()

	count, err := w.count(ctx, item)
	if err != nil {
		return err
	}
	_, err = fmt.Println(count)
	return err
}
