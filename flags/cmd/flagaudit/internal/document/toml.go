package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/readyfx/readyfx/internal/errs"
)

const (
	tomlName = `[ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*`
	tomlKey  = tomlName + `(?:\.` + tomlName + `)*`

	maxTOMLPath = 2000 // bytes
)

var (
	tomlStart       = regexp.MustCompile(`^(?:` + tomlKey + `=|\[\[?` + tomlKey + `\]\]?\s*(?:#|$))`)
	tomlBrokenStart = regexp.MustCompile(`^(?:#.*\s+)*\[[^{\n]*\n(?:\s|#.*)*` + tomlKey + `=`)
	// tomlText matches a string or a comment.
	tomlText = regexp.MustCompile(`^(?:"""(?s:[^\\]|\\.)*?"{3,5}|'''(?s:.)*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#[^\r\n]*)`)

	errTOML = errors.New("not valid TOML: correct it, or export the flags again")
)

// isTOML also takes a file whose first header is damaged, so that the error is in TOML's terms.
func isTOML(start []byte) bool {
	head := start[:min(len(start), 2*maxTOMLPath)]
	return (startsAsTOML(start) || tomlBrokenStart.Match(head)) && !json.Valid(start)
}

// startsAsTOML reports whether the first line that is no comment is a table's
// header or an assignment.
func startsAsTOML(text []byte) bool {
	for line := range bytes.Lines(text) {
		line, _, _ = bytes.Cut(line, []byte("\r"))
		if line = bytes.Trim(line, space); len(line) > 0 && line[0] != '#' {
			return tomlStart.Match(line[:min(len(line), 2*maxTOMLPath)])
		}
	}
	return false
}

func fromTOML(text []byte) ([]Document, error) {
	if offset, err := checkTOMLBounds(text); err != nil {
		return nil, atOffset(text, offset, err)
	}
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		return nil, tomlError(err)
	}
	doc, err := json.Marshal(withTimesAsText(table))
	if err != nil {
		return nil, errNumber
	}
	return []Document{doc}, nil
}

// tomlError leaves out the parser's message, which quotes values.
func tomlError(err error) error {
	parse, ok := errs.As[toml.ParseError](err)
	switch {
	case !ok:
		return errTOML
	case strings.HasPrefix(parse.Message, "Key '"):
		return atLine(parse.Position.Line, errors.New("duplicate key or table: keep one"))
	case strings.Contains(parse.Message, "out of range"):
		return atLine(parse.Position.Line, errNumber)
	}
	for _, known := range tomlCauses {
		if strings.Contains(strings.ToLower(parse.Message), known.says) {
			return atLine(parse.Position.Line, errors.New("not valid TOML: "+known.cause))
		}
	}
	return atLine(parse.Position.Line, errTOML)
}

// tomlCauses has our words for what the parser says. The first that matches counts.
var tomlCauses = []struct{ says, cause string }{
	{"expected value", "a value is missing or is a bare word: put a string in quotes, and write true and false in lower case"},
	{"escape", `a string has an unknown escape: write a backslash as \\, or use single quotes`},
	{"table name", "a table's header is malformed: write [name], with quotes around a name that has spaces"},
	{"inline table", "an inline table is malformed: keep it on one line, with commas between its keys, and close it with }"},
	{"array terminator", "an array is malformed: put commas between its values, and close it with ]"},
	{"top-level item", "there is other text after a value: put each key on a line of its own, and a string in quotes"},
	{"'='", "a key is not followed by =: write key = value, with quotes around a key that has spaces"},
	{"datetime", "a date is malformed: write it like 2030-01-31T09:00:00Z"},
	{"invalid integer", "a number is malformed: remove its leading zeros, or put it in quotes"},
	{"float", "a number is malformed: correct it, or put it in quotes"},
	{"control character", "it holds a control character: remove it"},
}

// checkTOMLBounds goes before the parser, which recurses without a limit and
// copies a key's whole path for every member.
func checkTOMLBounds(text []byte) (offset int, err error) {
	type path struct{ depth, length int }
	var current, table path
	items := 0
	open := []path{{}}
	assigned := false // whether the line is past its first "="
	for i := 0; i < len(text); i++ {
		if strings.IndexByte("=.,[{", text[i]) >= 0 {
			// What the parser keeps for an item grows with its path.
			const bytesPerLevel, bytesPerItem = 16, 200
			items++
			if text[i] != ',' {
				items += (table.length + min(current.length, maxTOMLPath) + bytesPerLevel*(table.depth+current.depth)) / bytesPerItem
			}
			if items > maxItems {
				return i, errItems
			}
		}
		switch c := text[i]; c {
		case '"', '\'', '#':
			length := len(tomlText.Find(text[i:]))
			if length == 0 {
				return i, errors.New("not valid TOML: a string is not closed: end it with the quote that began it")
			}
			if i += length - 1; c != '#' {
				current.length += length
			}
		case '.':
			current.depth++
		case '[', '{':
			current.depth++
			open = append(open, current)
		case ',':
			current = open[len(open)-1]
		case '\n':
			if len(open) == 1 {
				current, assigned = path{}, false
			}
		case '=', ']', '}':
			if (c == '=' || !assigned) && current.length > maxTOMLPath {
				return i, errors.New("a key is too long: shorten it")
			}
			if c == '=' {
				assigned = true
			} else {
				open = open[:max(1, len(open)-1)]
			}
			if !assigned {
				table = current
			}
		case ' ', '\t', '\r':
		default:
			current.length++
		}
		if current.depth > MaxDepth {
			return i, errTooDeep
		}
	}
	return 0, nil
}

func withTimesAsText(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = withTimesAsText(member)
		}
	case []map[string]any:
		for _, table := range value {
			withTimesAsText(table)
		}
	case []any:
		for i, element := range value {
			value[i] = withTimesAsText(element)
		}
	case time.Time:
		// The parser marks the forms without an offset by the name of their zone.
		switch value.Location().String() {
		case "date-local":
			return value.Format(time.DateOnly)
		case "time-local":
			return value.Format("15:04:05.999999999")
		case "datetime-local":
			return value.Format("2006-01-02T15:04:05.999999999") + "Z"
		}
		return value.Format(time.RFC3339Nano)
	}
	return value
}
