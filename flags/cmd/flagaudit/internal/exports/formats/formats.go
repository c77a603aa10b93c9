// Package formats tells which service an export comes from, and reads it. Its
// functions are safe for concurrent use.
package formats

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flagd"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flagsmith"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/flipt"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/goff"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/launchdarkly"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/ofrep"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/plain"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/unleash"
)

// services are tried in this order. What none recognises may be plain.
var services = []exports.Format{
	flagd.Format, ofrep.Format, goff.Format, launchdarkly.Format, unleash.Format, flagsmith.Format, flipt.Format,
}

var errNoFlags = errors.New("it holds no flags: check the project, the environment and the credentials")

// Names returns the names of the formats.
func Names() []string {
	var names []string
	for _, service := range services {
		names = append(names, service.Name)
	}
	return append(names, plain.Format.Name)
}

// Read returns the flags in the pages of one export, of which there is at least
// one, and the name of its format. Unless forced names the format, in any letter
// case, the content decides. A zero opts.Now is the present. An error quotes no
// value, and leaves naming the source to the caller.
func Read(pages [][]byte, forced string, opts exports.Options) (flags exports.Flags, format string, err error) {
	name := strings.ToLower(forced)
	if name != "" && !slices.Contains(Names(), name) {
		return nil, "", fmt.Errorf("there is no format %q: choose one of %s", forced, strings.Join(Names(), ", "))
	}
	budget := cmp.Or(opts.Budget, new(document.Budget))
	opts.Budget = budget
	unspent := *budget
	docs, err := decode(pages, budget, document.Dialect{}, name == plain.Format.Name)
	if err != nil {
		return nil, "", err
	}
	reader, err := choose(pages, docs, name)
	if err == nil && !reader.YAML.IsZero() && slices.ContainsFunc(pages, document.IsYAML) {
		// Only now is it known whose YAML this is.
		*budget = unspent
		written := len(docs)
		if docs, err = decode(pages, budget, reader.YAML, false); err == nil && len(docs) < written {
			opts.Warnf("%s loads only the first YAML document of a file, so the later ones are left out: merge them", reader.Name)
		}
	}
	if err != nil {
		return nil, "", err
	}
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	opts = opts.Tracked()
	opts.YAML = document.IsYAML(pages[0])
	if flags, err = reader.Read(docs, opts); err == nil && len(flags) == 0 {
		err = errNoFlags
	}
	if err != nil {
		return nil, "", fmt.Errorf("read as %s: %w", reader.Name, err)
	}
	opts.WarnUnused(reader.Name)
	return flags, reader.Name, nil
}

func decode(pages [][]byte, budget *document.Budget, dialect document.Dialect, forcedPlain bool) (all []document.Document, err error) {
	for i, page := range pages {
		docs, err := budget.Decode(page, dialect)
		for i := 0; err == nil && i < len(docs); i++ {
			err = notProduction(fieldsOf(docs[i]), forcedPlain)
		}
		if err != nil && len(pages) > 1 {
			err = fmt.Errorf("page %d: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, docs...)
	}
	return all, nil
}

func choose(pages [][]byte, docs []document.Document, forced string) (exports.Format, error) {
	var none exports.Format
	if forced == plain.Format.Name {
		return plain.Format, nil
	}
	candidates := services
	if i := slices.IndexFunc(services, func(f exports.Format) bool { return f.Name == forced }); i >= 0 {
		candidates = append([]exports.Format{services[i]}, services...)
	}
	var found exports.Format
	for _, doc := range docs {
		i := slices.IndexFunc(candidates, func(f exports.Format) bool { return f.Recognises(doc) })
		switch {
		case i < 0:
		case forced != "" && candidates[i].Name != forced:
			return none, fmt.Errorf("it is in the format %s, not %s: correct --production-format, or leave it out", candidates[i].Name, forced)
		case found.Name != "" && candidates[i].Name != found.Name:
			return none, fmt.Errorf("it mixes the formats %s and %s: keep one", found.Name, candidates[i].Name)
		default:
			found = candidates[i]
		}
	}
	switch {
	case forced != "":
		return candidates[0], nil
	case found.Name != "":
		return found, nil
	}
	return plain.Format, rejectAmbiguous(pages, docs)
}
