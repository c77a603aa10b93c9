package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/source"
)

// productionOptions say where production's flags are, and how to read them.
type productionOptions struct {
	source  string
	format  *choice
	reading exports.Options
	context []string
	timeout time.Duration
}

func addProductionOptions(cmd *cobra.Command) *productionOptions {
	o := &productionOptions{}
	options := cmd.Flags()
	options.StringVar(&o.source, "production", "", "production's flags: `SRC` is a file, a URL, or - for standard input (required)")
	o.format = addChoice(cmd, "production-format", "read SRC as `FORMAT`, whatever it looks like", "", formats.Names()...)
	options.StringVar(&o.reading.Environment, "environment", "", "`NAME` of the environment, where SRC holds several")
	options.StringVar(&o.reading.FlagSet, "flag-set", "", "`NAME` of the flagd flag set or Flipt namespace, where SRC holds several")
	options.BoolVar(&o.reading.FlagsmithEnabled, "flagsmith-enabled", false, "a Flagsmith boolean is the flag's switch, not its value")
	options.StringArrayVar(&o.context, "context", nil, "`KEY=VALUE` of the OFREP evaluation context, or KEY:=JSON for other types; repeatable")
	options.DurationVar(&o.timeout, "timeout", source.DefaultTimeout, "time limit for fetching a URL, with all its pages and retries")
	must(cmd.MarkFlagRequired("production"))
	completeNothing(cmd, "environment", "flag-set", "context", "timeout")
	return o
}

func (o *productionOptions) name() string { return source.Name(o.source) }

func (o *productionOptions) read(cmd *cobra.Command) (exports.Flags, error) {
	if o.source == "" {
		return nil, errors.New("--production is empty: give a file, a URL, or - for standard input")
	}
	if o.timeout <= 0 {
		return nil, errors.New("--timeout must be above zero, such as 30s")
	}
	attributes, err := parseContext(o.context)
	if err != nil {
		return nil, err
	}
	status := newProgress(cmd.ErrOrStderr())
	defer status.stop()
	status.set("reading " + o.name())

	pages, err := source.Load(cmd.Context(), source.Config{
		Source:      o.source,
		Format:      o.format.chosen,
		Environment: o.reading.Environment,
		Context:     attributes,
		Timeout:     o.timeout,
		Stdin:       cmd.InOrStdin(),
		Getenv:      os.Getenv,
		UserAgent:   "flagaudit/" + version(),
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.name(), err)
	}
	flags, _, err := formats.Read(pages, o.format.chosen, o.reading)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.name(), err)
	}
	return flags, nil
}
