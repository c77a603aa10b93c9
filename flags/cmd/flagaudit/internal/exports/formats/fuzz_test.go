package formats_test

import (
	"testing"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/formats"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/readertest"
)

func FuzzRead(f *testing.F) {
	choices := append([]string{""}, formats.Names()...)
	for _, fixture := range fixtures {
		f.Add([]byte(fixture.with(2)), uint8(0))
	}
	opts := exports.Options{Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		flags, format, err := formats.Read([][]byte{data}, choices[int(choice)%len(choices)], opts)
		if err != nil {
			return
		}
		for key, flag := range flags {
			valid := map[exports.Serves]bool{
				exports.ServesOne:    flag.Value != nil && flag.Unknown == "",
				exports.ServesVaries: flag.Value == nil || flag.Unknown == "",
				exports.ServesCaller: flag.Value == nil && flag.Unknown == "",
			}
			if !valid[flag.Serves] {
				t.Errorf("flag %q has the outcome %+v", key, flag.Outcome)
			}
		}
		again, _, err := formats.Read([][]byte{data}, format, opts)
		if first, second := readertest.Summary(flags), readertest.Summary(again); err != nil || first != second {
			t.Errorf("got %q, but %q, %v when forced to %s", first, second, err, format)
		}
	})
}
