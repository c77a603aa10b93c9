// Flagaudit fails CI when a feature flag would change behaviour in an outage.
//
// It finds every OpenFeature evaluation in Go code, works out what each would
// serve with the flag service unreachable (its pin, else its default), and
// compares that with what production serves. It also writes the pin file.
//
//	flagaudit check  --production SRC... [--pins FILE] [--baseline FILE [--write-baseline]]
//	                 [--strict] [--fix] [--format text|json|sarif] [packages]
//	flagaudit pin    --production SRC... --pins FILE [--all] [packages]
//	flagaudit list   [--format text|json] [packages]
//	flagaudit values --production SRC [--format text|json]
//
// It exits with 0 if the audit is clean, 1 if it found errors, and 2 if it could
// not audit. The guide is docs/audit.md in the repository.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/internal/terminal"
)

const (
	exitClean    = 0
	exitFindings = 1
	exitFailed   = 2
)

// errFindings ends a check that has reported errors.
var errFindings = errors.New("the audit found errors")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C then kills the process at once.
	os.Exit(run(ctx, callsites.Find, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, find finder, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(find)
	root.SetArgs(append([]string{}, args...)) // Cobra would read os.Args if this were nil.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	case !cmd.SilenceUsage:
		err = fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	}
	prefix := "flagaudit: "
	for line := range strings.Lines(err.Error()) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		fmt.Fprintln(stderr, prefix+terminal.Line(line))
		prefix = ""
	}
	return exitFailed
}

func newRoot(find finder) *cobra.Command {
	root := &cobra.Command{
		Use:   "flagaudit",
		Short: "Find the feature flags that would change behaviour in an outage",
		Long: `flagaudit finds every OpenFeature evaluation in Go code, works out what each would
serve with the flag service unreachable (its pin, else its default), and compares
that with what production serves.

Exit codes: 0 clean, 1 findings, 2 could not audit.`,
		Example: `  flagaudit check --production flags.flagd.json
  flagaudit pin   --production flags.flagd.json --pins pins.json
  flagaudit check --production flags.flagd.json --pins pins.json --strict`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// A script that has lost its arguments must not pass for a clean audit.
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetOut(cmd.ErrOrStderr())
			return errors.Join(cmd.Help(), errors.New("name a command: check, pin, list or values"))
		},
	}
	root.PersistentFlags().StringP("directory", "C", "", "change to `DIR` first; every other path is then relative to it")
	must(root.MarkPersistentFlagDirname("directory"))
	root.AddCommand(newCheck(find), newPin(find), newList(find), newValues())
	refuseRepeats(root)
	return root
}

// action returns a command's RunE, which calls work with the working directory.
func action(work func(cmd *cobra.Command, dir workDir, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true // The command line was understood, so an error need not point to the help.
		limitMemory()
		if dir := cmd.Flag("directory").Value.String(); dir != "" {
			if err := os.Chdir(dir); err != nil {
				return fmt.Errorf("-C: %w", err)
			}
		}
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		return work(cmd, workDir(dir), args)
	}
}

// note says on standard error what does not stop the command, but must not go unsaid.
func note(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "flagaudit: "+terminal.Line(fmt.Sprintf(format, args...)))
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// must panics at a mistake in the definition of a command.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
