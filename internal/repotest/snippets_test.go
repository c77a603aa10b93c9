package repotest

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A fence is tied to a file, named from the repository's root, by this comment
// on the line before it. Every Go fence needs one.
var fromComment = regexp.MustCompile(`^\s*<!--\s*from:\s*(\S+)\s*-->\s*$`)

// skipAhead, on a line of its own, stands for any number of the file's lines.
const skipAhead = "// ..."

func TestSnippetsStandInTheirFiles(t *testing.T) {
	skipOutsideClone(t)
	wantNoFaults(t, snippetFaults(t, repo))
}

func TestSnippetFaultsAreFound(t *testing.T) {
	const from = "<!-- from: a.go -->\n"
	for name, test := range map[string]struct{ doc, want string }{
		"exact":           {from + "```go\none()\n  two()\n```", ""},
		"skipping":        {from + "```go\none()\n// ...\nfour()\n```", ""},
		"CRLF and BOM":    {"\uFEFF<!-- from: a.go -->\r\n```go\r\none()\r\n```\r\n", ""},
		"shell":           {"```sh\nls\n```", ""},
		"quoted fence":    {"````md\n```go\nfive()\n```\n````", ""},
		"no source":       {"  ```Go\none()\n  ```", "a.md:1: a Go fence needs <!-- from: path/to/file.go --> on the line before it"},
		"stray comment":   {from + "\n```json\n{}\n```", "a.md:1: no fence on the line after this comment"},
		"missing file":    {"<!-- from: b.go -->\n```go\none()\n```", "a.md:2: open b.go: file does not exist"},
		"empty":           {from + "```go\n// ...\n```", "a.md:2: the fence quotes nothing from a.go"},
		"changed":         {from + "```go\none()\nfive()\n```", `a.md:2: a.go does not have "five()" at this point`},
		"silent gap":      {from + "```go\none()\nthree()\n```", `a.md:2: a.go does not have "three()" at this point`},
		"out of order":    {from + "```go\ntwo()\n// ...\none()\n```", `a.md:2: a.go does not have "one()" at this point`},
		"other languages": {from + "```json\n{}\n```", `a.md:2: a.go does not have "{}" at this point`},
	} {
		t.Run(name, func(t *testing.T) {
			tree := files(map[string]string{"a.md": test.doc, "a.go": "\tone()\n\n\ttwo()\n\tthree()\n\tfour()\n"})
			if got := strings.Join(snippetFaults(t, tree), "\n"); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func snippetFaults(t *testing.T, tree fs.FS) (faults []string) {
	t.Helper()
	for _, p := range pages(t, tree) {
		sourceAt := map[int]string{} // by the line on which the fence must open
		for i, line := range p.prose {
			if match := fromComment.FindStringSubmatch(line); match != nil {
				sourceAt[i+2] = match[1]
				if !slices.ContainsFunc(p.fences, func(f fence) bool { return f.line == i+2 }) {
					faults = append(faults, fmt.Sprintf("%s:%d: no fence on the line after this comment", p.name, i+1))
				}
			}
		}
		for _, f := range p.fences {
			if source := sourceAt[f.line]; source != "" {
				if err := isQuotedFrom(tree, source, f.code); err != nil {
					faults = append(faults, fmt.Sprintf("%s:%d: %v", p.name, f.line, err))
				}
			} else if f.language == "go" || f.language == "golang" {
				faults = append(faults, fmt.Sprintf("%s:%d: a Go fence needs <!-- from: path/to/file.go --> on the line before it", p.name, f.line))
			}
		}
	}
	return faults
}

// isQuotedFrom checks that each run of code between skips is in the file, in order.
func isQuotedFrom(tree fs.FS, name string, code []string) error {
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		return err
	}
	rest, code := significant(strings.Split(string(text), "\n")), significant(code)
	if !slices.ContainsFunc(code, func(line string) bool { return line != skipAhead }) {
		return fmt.Errorf("the fence quotes nothing from %s", name)
	}
	for len(code) > 0 {
		run := code
		if end := slices.Index(code, skipAhead); end >= 0 {
			run = code[:end]
		}
		at, length := longestMatch(rest, run)
		if length < len(run) {
			return fmt.Errorf("%s does not have %q at this point", name, run[length])
		}
		rest, code = rest[at+length:], code[min(length+1, len(code)):]
	}
	return nil
}

// longestMatch finds the first place in lines where the most of run's start stands.
func longestMatch(lines, run []string) (at, length int) {
	for i := range lines {
		n := 0
		for n < len(run) && i+n < len(lines) && lines[i+n] == run[n] {
			n++
		}
		if n > length {
			at, length = i, n
		}
	}
	return at, length
}

// significant drops blank lines, indentation and gofmt's alignment.
func significant(lines []string) (kept []string) {
	for _, line := range lines {
		if words := strings.Fields(line); len(words) > 0 {
			kept = append(kept, strings.Join(words, " "))
		}
	}
	return kept
}
