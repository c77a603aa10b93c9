// Package fix rewrites literal defaults to the values that production serves.
package fix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/rewrite"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// An Edit is the rewriting of one literal.
type Edit struct {
	callsites.Literal
	Line     int // before any edit
	Key      string
	From, To flagvalue.Value
	// Refused says why the literal was left alone.
	Refused error

	source string
}

// Apply rewrites the literals that findings offer, and returns the edits by file
// and offset. It writes nothing if a file has changed since it was analysed.
// With an error, it returns the edits of the files that were written before it.
// It refuses the literals for which readers has a place in code that was not audited.
func Apply(findings []audit.Finding, readers map[*callsites.Literal]audit.Location) ([]Edit, error) {
	type file struct {
		path          string
		before, after []byte
		edits         []Edit
	}
	byFile := collect(findings, readers)
	var files []file
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		f := file{path: path, edits: byFile[path]}
		var err error
		if f.before, err = os.ReadFile(path); err == nil {
			f.after, err = splice(f.before, f.edits)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot fix %s: %w", path, err)
		}
		files = append(files, f)
	}
	var done []Edit
	for _, f := range files {
		if !bytes.Equal(f.before, f.after) {
			if err := rewrite.File(f.path, f.before, f.after); err != nil {
				return done, fmt.Errorf("cannot fix %s: %w", f.path, err)
			}
		}
		done = append(done, f.edits...)
	}
	return done, nil
}

// collect returns one edit for each literal, though several sites may read it.
func collect(findings []audit.Finding, readers map[*callsites.Literal]audit.Location) map[string][]Edit {
	byFile := map[string][]Edit{}
	for _, f := range findings {
		if f.Literal != nil {
			edit := Edit{Literal: *f.Literal, Key: *f.Key, From: f.Fallback.Value, To: f.Production.Value}
			edit.source, edit.Refused = goSource(edit.To, f.Type, edit.Literal)
			if reader, shared := readers[f.Literal]; shared {
				edit.Refused = fmt.Errorf("%s, which is not audited, may read it for another key", reader)
			}
			byFile[edit.File] = append(byFile[edit.File], edit)
		}
	}
	for path, edits := range byFile {
		slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
		merged := edits[:1]
		for _, edit := range edits[1:] {
			last := &merged[len(merged)-1]
			switch {
			case edit.Start >= last.End:
				merged = append(merged, edit)
			case edit.Refused != nil || edit.End != last.End || edit.source != last.source:
				last.Refused = cmp.Or(last.Refused, edit.Refused, errors.New("the calls that read it need different values"))
			}
		}
		byFile[path] = merged
	}
	return byFile
}

// splice returns text with the edits made, and fills in their lines.
func splice(text []byte, edits []Edit) ([]byte, error) {
	var out []byte
	line, copied := 1, 0
	for i := range edits {
		edit := &edits[i]
		if edit.End > len(text) || string(text[edit.Start:edit.End]) != edit.Text {
			return nil, rewrite.ErrChanged
		}
		edit.Line = line + bytes.Count(text[copied:edit.Start], []byte("\n"))
		line += bytes.Count(text[copied:edit.End], []byte("\n"))
		out = append(out, text[copied:edit.Start]...)
		if edit.Refused == nil {
			out = append(out, edit.source...)
		} else {
			out = append(out, edit.Text...)
		}
		copied = edit.End
	}
	return append(out, text[copied:]...), nil
}
