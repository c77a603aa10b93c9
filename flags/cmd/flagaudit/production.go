package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/source"
)

// productionOptions say where production's flags are, and how to read them.
type productionOptions struct {
	sources []string
	format  *choice
	reading exports.Options
	context []string
	timeout time.Duration
}

func addProductionOptions(cmd *cobra.Command) *productionOptions {
	o := &productionOptions{}
	options := cmd.Flags()
	options.StringArrayVar(&o.sources, "production", nil, "production's flags: `SRC` is a file, a URL, or - for standard input (required); check and pin take several")
	o.format = addChoice(cmd, "production-format", "read SRC as `FORMAT`, whatever it looks like", "", formats.Names()...)
	options.StringVar(&o.reading.Environment, "environment", "", "`NAME` of the environment, where SRC holds several")
	options.StringVar(&o.reading.FlagSet, "flag-set", "", "`NAME` of the flagd flag set or Flipt namespace, where SRC holds several")
	options.BoolVar(&o.reading.FlagsmithEnabled, "flagsmith-enabled", false, "a Flagsmith boolean is the flag's switch, not its value")
	options.StringArrayVar(&o.context, "context", nil, "`KEY=VALUE` that every call's context has, or KEY:=JSON for other types; repeatable")
	options.DurationVar(&o.timeout, "timeout", source.DefaultTimeout, "time limit for fetching a URL, with all its pages and retries")
	must(cmd.MarkFlagRequired("production"))
	completeNothing(cmd, "environment", "flag-set", "context", "timeout")
	return o
}

// names returns a name of its own for each source. Two URLs may differ only in what is not printed.
func (o *productionOptions) names() ([]string, error) {
	names := make([]string, len(o.sources))
	for i, src := range o.sources {
		names[i] = source.Name(src)
		switch {
		case src == "":
			return nil, errors.New("--production is empty: give a file, a URL, or - for standard input")
		case slices.Contains(o.sources[:i], src):
			return nil, fmt.Errorf("--production names %s twice: keep one", names[i])
		case slices.ContainsFunc(o.sources, func(other string) bool { return other != src && source.Name(other) == names[i] }):
			names[i] += fmt.Sprintf(" #%d", i+1)
		}
	}
	return names, nil
}

// read returns every production, of which there is at least one.
func (o *productionOptions) read(cmd *cobra.Command) ([]audit.Production, error) {
	names, err := o.names()
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("timeout") && !slices.ContainsFunc(o.sources, source.IsURL) {
		note(cmd, "--timeout has no effect, since no --production is a URL")
	}
	o.reading.Budget = new(document.Budget)
	productions := make([]audit.Production, len(names))
	for i, name := range names {
		if productions[i], err = o.readOne(cmd, o.sources[i], name); err != nil {
			return nil, err
		}
	}
	return productions, nil
}

func (o *productionOptions) readOne(cmd *cobra.Command, src, name string) (none audit.Production, err error) {
	if o.timeout <= 0 {
		return none, errors.New("--timeout must be above zero, such as 30s")
	}
	attributes, err := parseContext(o.context)
	if err != nil {
		return none, err
	}
	var warnings []string
	defer func() { // after the progress line is cleared
		for _, warning := range warnings {
			note(cmd, "%s: %s", name, warning)
		}
	}()
	status := newProgress(cmd.ErrOrStderr())
	defer status.stop()
	status.set("reading " + name)

	config := source.Config{
		Source:      src,
		Format:      o.format.chosen,
		Environment: o.reading.Environment,
		Context:     attributes,
		Timeout:     o.timeout,
		Stdin:       cmd.InOrStdin(),
		Getenv:      os.Getenv,
		UserAgent:   "flagaudit/" + version(),
	}
	pages, err := source.Load(cmd.Context(), config)
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	reading := o.reading
	reading.Context, reading.ContextSent = attributes, source.SendsContext(config)
	reading.Warn = func(message string) { warnings = append(warnings, message) }
	flags, _, err := formats.Read(pages, o.format.chosen, reading)
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return audit.Production{Name: name, Flags: flags, MayBeCut: !document.HasEndMark(pages[len(pages)-1])}, nil
}
