package repotest

import (
	"io/fs"
	"strings"
	"testing"
)

// guideWords is the most that a new reader is asked to read. Detail belongs in the reference.
const guideWords = 8000

// guide has the pages of docs/guide in the order in which they are read.
var guide = []string{"choose", "declare", "serve", "consume", "flags", "audit", "test", "deploy", "operate"}

func TestGuideIsShortAndReadsInOrder(t *testing.T) {
	if entries, err := fs.ReadDir(repo, "docs/guide"); err != nil || len(entries) != len(guide) {
		t.Errorf("docs/guide has %d files (error: %v), want only %q", len(entries), err, guide)
	}
	words := 0
	for i, name := range guide {
		text, err := fs.ReadFile(repo, "docs/guide/"+name+".md")
		if err != nil {
			t.Fatal(err)
		}
		words += len(strings.Fields(string(text))) // This is what wc -w counts.
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		if i+1 < len(guide) && !strings.Contains(lines[len(lines)-1], "]("+guide[i+1]+".md)") {
			t.Errorf("the last line of %s.md does not link to %s.md", name, guide[i+1])
		}
	}
	if words > guideWords {
		t.Errorf("the guide has %d words, and may have %d: move detail to the reference", words, guideWords)
	}
}
