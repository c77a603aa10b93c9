// Command cluster replays outages on a Kubernetes cluster, on fleets with readyfx and without, and
// prints what each lost. docs/fleet.md has the method and the results.
//
// It uses only the kubeconfig that -kubeconfig names. Each scenario runs in a namespace of its own,
// which the command creates and removes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/readyfx/readyfx/internal/lab/fleet/report"
)

type options struct {
	kubeconfig, load, image string
	scenarios               []scenario
	write                   bool
}

func main() {
	log.SetFlags(log.Ltime)
	opts, err := parse(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		ctx, release := untilInterrupt()
		err = run(ctx, opts)
		release()
	}
	if err != nil {
		log.Fatal(err)
	}
}

// untilInterrupt catches the signals that would end the process before it has removed its namespace.
func untilInterrupt() (context.Context, context.CancelFunc) {
	// Ctrl-C also ends a program that reads the log through a pipe, so the next line would be fatal.
	signal.Ignore(syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup, the replays are meant to outlast their terminal.
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

func parse(args []string) (options, error) {
	opts := options{scenarios: scenarios}
	flags := flag.NewFlagSet("cluster", flag.ContinueOnError)
	flags.StringVar(&opts.kubeconfig, "kubeconfig", "", "the `file` whose current context is the cluster to use (required)")
	flags.StringVar(&opts.load, "load", "", "a shell `command` that reads an image archive from standard input, and gives it to the cluster (required)")
	flags.StringVar(&opts.image, "image", "localhost/readyfx-fleet", "the `repository` of the images in that archive")
	flags.BoolVar(&opts.write, "write", false, "rewrite the table and the chart of docs/fleet.md")
	flags.Func("scenario", "replay only the scenario with this `name`", func(name string) error {
		var names []string
		for _, s := range scenarios {
			names = append(names, s.name)
		}
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("use one of %s", strings.Join(names, ", "))
		}
		opts.scenarios = scenarios[i : i+1]
		return nil
	})
	switch err := flags.Parse(args); {
	case err != nil:
		return opts, err
	case flags.NArg() > 0:
		return opts, fmt.Errorf("unexpected argument %q: put the command of -load in quotes", flags.Arg(0))
	case opts.kubeconfig == "":
		return opts, errors.New("name the cluster with -kubeconfig FILE: neither $KUBECONFIG nor ~/.kube/config is read, since the replays create pods")
	case opts.load == "":
		return opts, errors.New(`say how images reach the cluster, such as -load "ctr -n k8s.io images import -"`)
	case opts.write && len(opts.scenarios) < len(scenarios):
		return opts, errors.New("-write needs every scenario: leave out -scenario")
	}
	return opts, nil
}

func run(ctx context.Context, opts options) error {
	api, err := connect(ctx, opts.kubeconfig)
	if err != nil {
		return err
	}
	root, err := output(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return err
	}
	shipped, err := readManifest(filepath.Join(root, "examples", "deploy", "kubernetes.yaml"))
	if err != nil {
		return err
	}
	log.Print("building the images")
	images, err := buildImages(ctx, opts.image, opts.load)
	if err != nil {
		return err
	}

	var results []report.Scenario
	for _, s := range opts.scenarios {
		err := api.inNamespace(ctx, func(ns namespace) error {
			log.Printf("%s, in the namespace %s", s.title, ns.name)
			result, err := (&replay{scenario: s, ns: ns, manifest: shipped, images: images}).run(ctx)
			results = append(results, result)
			return err
		})
		if err != nil {
			return fmt.Errorf("scenario %s: %w", s.name, err)
		}
	}
	fmt.Print(report.Table(results))
	if !opts.write {
		return nil
	}
	return report.Write(filepath.Join(root, "docs", "fleet.md"), filepath.Join(root, "docs", "images", "fleet.svg"), results)
}
