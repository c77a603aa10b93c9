// Smokecheck proves a deploy: it waits until a URL answers 200 with the expected
// revision in its x-app-revision header.
//
//	smokecheck --revision SHA [--attempts 6] [--interval 10s] [--timeout 5s] [--consecutive 100] [--also URL]... URL
//
// It exits with 0 if an attempt passed, 1 if none did, and 2 on bad usage. The
// guide is docs/deploying.md in the repository.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitPassed = 0
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process at once.
	os.Exit(run(ctx, os.Args[1:], newTransport(), os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, transport http.RoundTripper, stdout, stderr io.Writer) int {
	root := newRoot(transport)
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitPassed
	case errors.Is(err, errNotProved):
		fmt.Fprintf(stderr, "smokecheck: %v\n", err)
		return exitFailed
	default:
		fmt.Fprintf(stderr, "smokecheck: %v\nRun 'smokecheck --help' for usage\n", err)
		return exitUsage
	}
}

func newRoot(transport http.RoundTripper) *cobra.Command {
	var opts options
	root := &cobra.Command{
		Use:   "smokecheck --revision SHA [flags] URL",
		Short: "Prove that a deploy serves the expected revision",
		Long: `smokecheck waits until URL, a service's readiness probe, answers 200 with SHA in
its x-app-revision header.

It asks many times, each on a connection of its own, so that a balancer shows the
replicas that still run another revision. A redirect is a failure and is never
followed, so that a login page cannot pass.

Exit codes: 0 an attempt passed, 1 none did, 2 bad usage.`,
		Example: `  smokecheck --revision "$GIT_SHA" https://shop.example.com/readyz
  smokecheck --revision "$GIT_SHA" --consecutive 500 https://shop.example.com/readyz
  smokecheck --revision "$GIT_SHA" --also '/orders?limit=1' https://shop.example.com/readyz`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := newCheck(opts, args, transport)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	opts.declare(root)
	// The parser quotes the argument that it could not parse, which may be a URL.
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return errors.New(showUntrusted(err.Error())) })
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
