package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/rewrite"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/baseline"
	"github.com/readyfx/readyfx/internal/terminal"
)

// A baselineFile is the file that --baseline names, if any.
type baselineFile struct {
	path  string
	write bool

	before   []byte
	accepted baseline.Baseline
}

func addBaselineOptions(cmd *cobra.Command) *baselineFile {
	b := &baselineFile{}
	cmd.Flags().StringVar(&b.path, "baseline", "", "report only the findings that `FILE` does not record")
	cmd.Flags().BoolVar(&b.write, "write-baseline", false, "record today's findings in the file of --baseline")
	must(cmd.MarkFlagFilename("baseline", "json"))
	return b
}

// read also checks a file that is to be replaced, which may be another one named by mistake.
func (b *baselineFile) read(cmd *cobra.Command) (err error) {
	if b.path == "" {
		if b.write || cmd.Flags().Changed("baseline") {
			return errors.New("name the baseline file with --baseline FILE")
		}
		return nil
	}
	b.before, err = readAtMost(b.path, baseline.MaxSize+1)
	switch absent := errors.Is(err, fs.ErrNotExist); {
	case absent && !b.write:
		return fmt.Errorf("the baseline %s does not exist: correct --baseline, or create it with --write-baseline", b.path)
	case absent:
		_, err = rewrite.Target(b.path)
	case err == nil && (len(b.before) > 0 || !b.write):
		b.accepted, err = baseline.Parse(b.before)
	}
	if err != nil {
		return fmt.Errorf("baseline %s: %w", b.path, err)
	}
	return nil
}

// apply records the findings if it was asked to, and returns the result without the recorded ones.
func (b *baselineFile) apply(result audit.Result, log io.Writer) (audit.Result, error) {
	if b.path == "" {
		return result, nil
	}
	if b.write {
		b.accepted = baseline.Of(result.Findings)
		if err := b.save(); err != nil {
			return result, fmt.Errorf("cannot write the baseline %s: %w", b.path, err)
		}
		fmt.Fprintf(log, "recorded %s in %s\n", terminal.Count(len(result.Findings), "finding"), terminal.Line(b.path))
	}
	return b.accepted.Apply(result), nil
}

func (b *baselineFile) save() error {
	after, err := b.accepted.Marshal()
	if bytes.Contains(b.before, []byte("\r\n")) {
		after = bytes.ReplaceAll(after, []byte("\n"), []byte("\r\n"))
	}
	if err != nil || bytes.Equal(b.before, after) {
		return err
	}
	return rewrite.File(b.path, b.before, after)
}
