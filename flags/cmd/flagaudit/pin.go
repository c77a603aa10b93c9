package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/report"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/rewrite"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

// maxPinBytes bounds the pin files of one run together. It admits the largest one, and a copy that --pins names.
const maxPinBytes = 2 * pinfile.MaxSize

type pinCommand struct {
	production *productionOptions
	code       *codeOptions
	pins       string
	all        bool
}

func newPin(find finder) *cobra.Command {
	p := &pinCommand{}
	cmd := &cobra.Command{
		Use:   "pin --production SRC --pins FILE [flags] [packages]",
		Short: "Write production's values to the pin file",
		Long: `Pin writes what production serves for each key that the code uses, and prints what
changed. It keeps static pins and reasons. It drops a pin that nothing can use, but
keeps one that another package, or a file for other build tags, may use. Without
packages, it reads all under the working directory. A key on which several
productions disagree keeps its old pin.
If it fails, the file is as it was.`,
		Example: `  flagaudit pin --production flags.flagd.json --pins pins.json
  kubectl get featureflag shop -o yaml | flagaudit pin --production - --pins pins.json --all`,
		RunE: action(p.run),
	}
	p.production, p.code = addProductionOptions(cmd), addCodeOptions(cmd, find)
	addPinsOption(cmd, &p.pins, "the pin `FILE` to create or update (required)")
	must(cmd.MarkFlagRequired("pins"))
	cmd.Flags().BoolVar(&p.all, "all", false, "pin every flag of production, which also covers dynamic keys")
	return cmd
}

func (p *pinCommand) run(cmd *cobra.Command, dir workDir, patterns []string) error {
	pins, before, err := readPins(dir, p.pins)
	absent := errors.Is(err, fs.ErrNotExist)
	if absent {
		if _, err := rewrite.Target(p.pins); err != nil {
			return fmt.Errorf("cannot create the pin file %s: %w", p.pins, err)
		}
	} else if err != nil {
		return err
	}
	// An absent file has no name yet. The lines of the pins are not needed, and are let go.
	in := audit.Input{Pins: audit.PinFile{Name: dir.name(p.pins), Pins: pins.Pins}}
	productions, err := p.production.read(cmd)
	if err != nil {
		return err
	}
	find := func() (*code, error) { return p.code.find(cmd, dir, patterns) }
	found, err := find()
	if absent && err != nil && strings.Contains(err.Error(), filepath.Base(p.pins)+": no matching files found") {
		found, err = withEmptyPins(p.pins, find)
	}
	if err == nil && len(in.Pins.Pins) > 0 {
		in.Unseen, err = found.unseen(cmd.Context(), in.Pins)
	}
	if err != nil {
		return err
	}
	in.Sites, in.Pins.Name = found.sites, found.embeddedName(in.Pins.Name)
	plan, err := audit.RepinAll(in, productions, p.all)
	if err != nil {
		return err
	}
	write := absent || plan.Changes()
	if write {
		if err := writePins(p.pins, before, plan.Pins); err != nil {
			return fmt.Errorf("cannot write the pin file %s: %w", p.pins, err)
		}
	}
	return report.PlanText(cmd.OutOrStdout(), plan, dir.name(p.pins), write)
}

// withEmptyPins puts an empty pin file in place for a while, because code that
// embeds the file does not compile before the first one is written.
func withEmptyPins(path string, find func() (*code, error)) (*code, error) {
	if err := writePins(path, nil, nil); err != nil {
		return nil, fmt.Errorf("cannot write the pin file %s: %w", path, err)
	}
	found, err := find()
	return found, errors.Join(err, os.Remove(path))
}

func addPinsOption(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().StringVar(path, "pins", "", usage)
	must(cmd.MarkFlagFilename("pins", "json"))
}

// readPins returns a pin file and its bytes.
func readPins(dir workDir, path string) (pins audit.PinFile, data []byte, err error) {
	if path == "" {
		return pins, nil, errors.New("--pins is empty: name the pin file")
	}
	data, err = readAtMost(path, pinfile.MaxSize+1)
	if len(data) > pinfile.MaxSize {
		err = fmt.Errorf("it is over the limit of %d MiB: pin only the flags in use", pinfile.MaxSize>>20)
	}
	if err == nil {
		pins, err = audit.ParsePins(dir.name(path), data)
	}
	if err != nil {
		return pins, nil, fmt.Errorf("pin file %s: %w", path, err)
	}
	return pins, data, nil
}

// readEmbeddedPins returns, by name, the pin files that the sites' programs embed.
// The given one is not read again.
func readEmbeddedPins(dir workDir, sites []callsites.Site, given audit.PinFile) (map[string]audit.PinFile, error) {
	files, size := map[string]audit.PinFile{}, given.Size
	for i := range sites {
		for _, name := range sites[i].PinFiles {
			if name == given.Name {
				files[name] = given
			}
			if _, read := files[name]; read {
				continue
			}
			if info, err := os.Stat(name); err == nil && info.Size() <= pinfile.MaxSize && size+int(info.Size()) > maxPinBytes {
				return nil, fmt.Errorf("with %s, the pin files are over the limit of %d MiB together: audit fewer programs at a time", name, maxPinBytes>>20)
			}
			var err error
			if files[name], _, err = readPins(dir, name); err != nil {
				return nil, err
			}
			size += files[name].Size
		}
	}
	return files, nil
}

func writePins(path string, before []byte, pins pinfile.Pins) error {
	after, err := pinfile.Marshal(pins) // Marshal refuses whatever Parse would refuse.
	if err != nil {
		return err
	}
	if bytes.Contains(before, []byte("\r\n")) {
		after = bytes.ReplaceAll(after, []byte("\n"), []byte("\r\n"))
		if err := pinfile.Check(after); err != nil {
			return err
		}
	}
	return rewrite.File(path, before, after)
}
