// Package baseline records the findings that a team has accepted for now, and
// tells new ones from them. Its functions are safe for concurrent use.
package baseline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/filetext"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
	"github.com/readyfx/readyfx/internal/errs"
)

const (
	// MaxSize is the size in bytes of the largest file.
	MaxSize = 8 << 20

	version = 1
)

var errTooLarge = fmt.Errorf("it is over the limit of %d MiB: audit fewer packages with each baseline", MaxSize>>20)

// A Baseline is the content of a baseline file.
type Baseline struct{ entries []entry }

// An entry stands for the findings that differ only in their place. Users keep
// these fields in their repositories, so none may change its name or meaning.
type entry struct {
	Rule       string         `json:"rule"`
	Key        *string        `json:"key,omitempty"`
	Type       flagvalue.Type `json:"type,omitempty"`
	Fallback   value          `json:"fallback,omitzero"`
	Production value          `json:"production,omitzero"`
	// Files has the file of each finding. Their number is binding, and their names
	// only help to tell which finding is the new one.
	Files []string `json:"files"`
}

// A value leaves an object or array undecoded, since it is only compared, and
// would take many times its size.
type value struct{ flagvalue.Value }

func (v value) MarshalJSON() ([]byte, error) { return []byte(flagvalue.Text(v.Value)), nil }

func (v *value) UnmarshalJSON(text []byte) error {
	if text[0] == '{' || text[0] == '[' {
		v.Value = pinfile.Undecoded(text)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(&v.Value)
}

// Parse reads a baseline file. The caller names the file in an error.
func Parse(data []byte) (Baseline, error) {
	if len(data) > MaxSize {
		return Baseline{}, errTooLarge
	}
	text, err := filetext.Decode(data)
	if err != nil {
		return Baseline{}, err
	}
	entries, err := parseEntries(text)
	if err != nil {
		return Baseline{}, fmt.Errorf("%w: correct it, or delete it and run with --write-baseline", err)
	}
	return Baseline{entries}, nil
}

func parseEntries(text []byte) ([]entry, error) {
	// The version comes first, since a later one may have other fields.
	var head struct {
		Version  json.Number
		Findings json.RawMessage
	}
	err := json.Unmarshal(text, &head)
	if syntax, ok := errs.As[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: not valid JSON (%w)", filetext.Line(text, int(syntax.Offset)-1), err)
	}
	number, _ := head.Version.Float64()
	switch {
	case number > version:
		return nil, fmt.Errorf("its version %.20s needs a later flagaudit", head.Version)
	case err != nil || number != version || !bytes.HasPrefix(head.Findings, []byte("[")):
		return nil, errors.New(`it is not a baseline, which has "version": 1 and a list of "findings"`)
	}
	decoder := json.NewDecoder(bytes.NewReader(head.Findings))
	decoder.DisallowUnknownFields()
	var entries []entry
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		var e entry
		if err = decoder.Decode(&e); err == nil && (e.Rule == "" || len(e.Files) == 0) {
			err = errors.New(`it needs a "rule" and "files"`)
		}
		entries = append(entries, e)
	}
	if wrong, ok := errs.As[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("a JSON %s is out of place at %q", wrong.Value, wrong.Field)
	}
	if err != nil {
		return nil, fmt.Errorf("finding %d: %s", len(entries), strings.TrimPrefix(err.Error(), "json: "))
	}
	return entries, nil
}

// Marshal returns the file, sorted, with a line for each entry so that changes merge well.
func (b Baseline) Marshal() ([]byte, error) {
	lines, size := make([]string, len(b.entries)), 0
	for i, e := range b.entries {
		e.Files = slices.Sorted(slices.Values(e.Files))
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(e); err != nil {
			return nil, err
		}
		lines[i] = "\n    " + strings.TrimSpace(line.String())
		if size += len(lines[i]); size > MaxSize {
			return nil, errTooLarge
		}
	}
	slices.Sort(lines)
	data := fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"findings\": [%s\n  ]\n}\n", version, strings.Join(lines, ","))
	// A checkout may add a carriage return to each line.
	if len(data)+bytes.Count(data, []byte("\n")) > MaxSize {
		return nil, errTooLarge
	}
	return data, nil
}
