package callsites_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A line of test data states its sites, in order and separated by " | ":
//
//	// want KEY TYPE DEFAULT [else SECOND FALLBACK]... [= GOTYPE TEXT, or = none] [! IGNORED] [~ PART OF THE REASON]
//
// with ? for what is not known.
var (
	wantComment = regexp.MustCompile(`(?://|/\*) want (.*?)(?: \*/.*)?\r?$`)
	wantParts   = regexp.MustCompile(`^(.*?)(?: = (.*?))?(?: ! (.*?))?(?: ~ (.*))?$`)
)

// check compares sites with the comments in the Go files under dir.
func check(t *testing.T, dir string, sites []callsites.Site) {
	t.Helper()
	if !slices.IsSortedFunc(sites, func(a, b callsites.Site) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Key, b.Key))
	}) {
		t.Error("the sites are not sorted")
	}
	wants := wantsUnder(t, dir)
	for _, site := range sites {
		line := fmt.Sprintf("%s:%d", site.File, site.Line)
		if len(wants[line]) == 0 {
			t.Errorf("%s: unexpected site %s (%s)", line, summary(site), site.Unresolved)
			continue
		}
		want := wantParts.FindStringSubmatch(wants[line][0])
		wants[line] = wants[line][1:]
		if got := summary(site); got != want[1] || site.Ignored != want[3] || !strings.Contains(site.Unresolved, want[4]) {
			t.Errorf("%s: got %s ! %s ~ %s, want %s", line, got, site.Ignored, site.Unresolved, want[0])
		}
		if resolved := site.KeyKnown && site.DefaultKnown && site.Type != ""; resolved != (site.Unresolved == "") {
			t.Errorf("%s: %s has the reason %q", line, summary(site), site.Unresolved)
		}
		if got := literal(t, site.Literal); want[2] != "" && got != want[2] {
			t.Errorf("%s: got the literal %s, want %s", line, got, want[2])
		}
	}
	for line, missing := range wants {
		for _, want := range missing {
			t.Errorf("%s: missing site %s", line, want)
		}
	}
}

func wantsUnder(t *testing.T, dir string) map[string][]string {
	t.Helper()
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	wants := map[string][]string{}
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		text, err := os.ReadFile(path)
		for i, line := range strings.Split(string(text), "\n") {
			if match := wantComment.FindStringSubmatch(line); match != nil {
				wants[fmt.Sprintf("%s:%d", path, i+1)] = strings.Split(match[1], " | ")
			}
		}
		return err
	})
	if err != nil || len(wants) == 0 {
		t.Fatalf("%d expectations under %s: %v", len(wants), dir, err)
	}
	return wants
}

func summary(site callsites.Site) string {
	key, def := "?", "?"
	if site.KeyKnown {
		key = site.Key
	}
	if site.DefaultKnown {
		def = flagvalue.Text(site.Default)
	}
	for _, second := range site.OnError {
		if second.Unresolved != "" {
			def += " else ?"
		} else {
			def += " else " + flagvalue.Text(second.Value)
		}
	}
	return fmt.Sprint(key, " ", cmp.Or(site.Type, "?"), " ", def)
}

func literal(t *testing.T, l *callsites.Literal) string {
	t.Helper()
	if l == nil {
		return "none"
	}
	text, err := os.ReadFile(l.File)
	if err != nil || string(text[l.Start:l.End]) != l.Text {
		t.Errorf("%+v is not what its file holds (%v)", l, err)
	}
	return l.GoType + " " + l.Text
}
