// Command demo puts the orders service through outages and prints what it
// observed, compared with the same service wired with plain fx. The servers run in
// this process, each behind a fault proxy, so it needs only Go. It exits
// non-zero if an outcome is not the expected one.
//
// With -serve it keeps the service up, prints the address of its status page,
// and breaks and mends its dependencies as standard input says.
//
// Usage:
//
//	go run ./examples/demo [-v] [-serve [-addr host:port] [-admin host:port]]
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
)

// scenes play in this order, each on a stage of its own.
var scenes = []scene{
	{"NATS (optional) accepts connections and never answers, at boot", silentNATSAtBoot},
	{"The flag service is down at boot", flagsDownAtBoot},
	{"Redis (critical) goes away while serving", redisLostWhileServing},
	{"Redis turns slow, then hangs: the same code on a plain and on a guarded client", redisSlowThenHung},
	{"Redis (critical) is down at boot", redisDownAtBoot},
	{"One of two replicas stops under load", stopUnderLoad},
	{"Production drifts from the pins, and the audit catches it", pinsDrift},
}

func main() {
	serving := flag.Bool("serve", false, "keep the service up, and break and mend its dependencies from standard input")
	addr := flag.String("addr", "127.0.0.1:0", "where -serve listens; port 0 takes a free one")
	adminAddr := flag.String("admin", "127.0.0.1:0", "where -serve shows the status page and the metrics")
	verbose := flag.Bool("v", false, "show the service's logs during the scenes")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "demo: unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}

	logging.Disable() // go-redis writes every failed dial to stderr.
	log := slog.New(slog.DiscardHandler)
	if *verbose || *serving {
		log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second interrupt ends the process.

	var err error
	if *serving {
		err = serve(ctx, os.Stdin, os.Stdout, log, *addr, *adminAddr)
	} else {
		err = playAll(ctx, os.Stdout, log, scenes)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}
