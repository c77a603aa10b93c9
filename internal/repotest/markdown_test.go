package repotest

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

// A page is a Markdown file, split into prose and fenced code.
type page struct {
	name   string
	prose  []string // It has every line of the file, with those of fences blank.
	fences []fence
}

type fence struct {
	line     int // It is the line of the opening mark, counted from 1.
	language string
	code     []string
}

var fenceMark = regexp.MustCompile("^\\s*(`{3,}|~{3,})\\s*([^\\s`]*)[^`]*$")

func parsePage(name, text string) page {
	p := page{name: name}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	open := "" // the mark of the fence that we are in
	for i, line := range strings.Split(text, "\n") {
		prose := ""
		switch mark := fenceMark.FindStringSubmatch(line); {
		case open == "" && mark == nil:
			prose = line
		case open == "":
			open = mark[1]
			p.fences = append(p.fences, fence{line: i + 1, language: strings.ToLower(mark[2])})
		case mark != nil && mark[2] == "" && strings.HasPrefix(mark[1], open):
			open = ""
		default:
			last := &p.fences[len(p.fences)-1]
			last.code = append(last.code, line)
		}
		p.prose = append(p.prose, prose)
	}
	return p
}

// pages returns the Markdown files of a tree, outside test data.
func pages(t *testing.T, tree fs.FS) (found []page) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "testdata"):
			return fs.SkipDir
		case entry.IsDir() || !isMarkdown(name):
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		found = append(found, parsePage(name, string(text)))
		return err
	})
	if len(found) == 0 || err != nil {
		t.Fatalf("found %d Markdown files (error: %v)", len(found), err)
	}
	return found
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// skipOutsideClone spares users who run `go test all`: their copy of the
// module lacks the nested modules that the docs point into.
func skipOutsideClone(t *testing.T) {
	t.Helper()
	if _, err := fs.Stat(repo, "examples/go.mod"); err != nil {
		t.Skip("needs a clone of the repository")
	}
}
