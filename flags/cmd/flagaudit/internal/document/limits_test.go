package document_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

func list(element string, n int) string {
	return "[" + strings.Repeat(element+",", n-1) + element + "]"
}

func TestDenseTextIsRefused(t *testing.T) {
	const values, items = "million values", "million items for YAML and TOML"
	var longPaths strings.Builder
	longPaths.WriteString("[" + strings.Repeat("a", 1900) + "]\n")
	for i := range 110_000 {
		fmt.Fprintf(&longPaths, "k%d=1\n", i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"a wide array":     {list("0", 1_000_001), values},
		"wide documents":   {strings.Repeat(list("0", 1000), 1001), values},
		"many values":      {list(list("0", 3000), 2001), values},
		"many collections": {list(list("[]", 2000), 1000), values},
		"a YAML flow list": {"a: " + list("0", 1_000_000), items},
		"a YAML list":      {strings.Repeat("-\n", 1_000_001), items},
		"YAML comments":    {strings.Repeat("#\n", 1_000_000) + "a: 1", items},
		"a TOML array":     {"a = " + list("0", 1_000_000), items},
		"long TOML paths":  {longPaths.String(), items},
	} {
		if _, err := document.Decode([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTextsShareABudget(t *testing.T) {
	var budget document.Budget
	half := []byte(list("0", 500_000))
	for range 2 {
		if _, err := budget.Decode(half, document.Dialect{}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := budget.Decode([]byte("a: 1"), document.Dialect{}); err == nil || !strings.Contains(err.Error(), "read before it") {
		t.Errorf("got %v, want the shared limit", err)
	}
}
