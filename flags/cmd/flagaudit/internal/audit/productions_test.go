package audit_test

import (
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

func TestProductionsDisagreeForACallOfAnyType(t *testing.T) {
	in := audit.Input{Sites: []callsites.Site{{
		File: "a.go", Line: 1, Key: "theme", KeyKnown: true, Type: flagvalue.Object, Default: "light", DefaultKnown: true,
		Vendor: "GO Feature Flag", Reads: callsites.ReadsAnyType, Literal: &callsites.Literal{},
	}}}
	result, err := audit.CheckAll(in, []audit.Production{
		{Name: "eu", Flags: exports.Flags{"theme": {Outcome: exports.One("light")}}},
		{Name: "us", Flags: exports.Flags{"theme": {Outcome: exports.One("dark")}}},
	}, false)
	if err != nil || len(result.Findings) != 1 {
		t.Fatalf("got %+v, %v, want one finding", result.Findings, err)
	}
	if f := result.Findings[0]; f.Literal != nil || !strings.Contains(f.Remedy, "the productions disagree") {
		t.Errorf("got the literal %v and the remedy %q, want no fix", f.Literal, f.Remedy)
	}
}
