package readertest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A Reader makes the checks that every format needs.
type Reader struct{ Format exports.Format }

// MustRead is [Read] for text that must be accepted.
func (r Reader) MustRead(t testing.TB, text string, opts exports.Options) exports.Flags {
	t.Helper()
	flags, err := Read(t, r.Format, text, opts)
	if err != nil {
		t.Fatal(err)
	}
	return flags
}

// MustReadIn is [Reader.MustRead] of one environment, for text that must be recognised too.
func (r Reader) MustReadIn(t testing.TB, text, environment string) exports.Flags {
	t.Helper()
	if !r.Recognises(text) {
		t.Error("the text is not recognised")
	}
	return r.MustRead(t, text, exports.Options{Environment: environment})
}

// WantError checks that text is refused with an error that contains want, and returns its text.
func (r Reader) WantError(t testing.TB, text string, opts exports.Options, want string) string {
	t.Helper()
	_, err := Read(t, r.Format, text, opts)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngot the error %v, want one with %q", text, err, want)
	}
	return fmt.Sprint(err)
}

// Recognises reports whether text decodes, and the format claims one of its documents.
func (r Reader) Recognises(text string) bool {
	docs, err := document.Decode([]byte(text))
	return err == nil && slices.ContainsFunc(docs, r.Format.Recognises)
}

// CheckSamples checks that the format recognises the public samples in the folders
// that start with its name, and no others. It skips the test without them.
func (r Reader) CheckSamples(t testing.TB) {
	t.Helper()
	names, err := fs.Glob(os.DirFS(samples(t)), "*/*")
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d samples: %v", len(names), err)
	}
	for _, name := range names {
		if got, want := r.Recognises(Sample(t, name)), strings.HasPrefix(name, r.Format.Name); got != want {
			t.Errorf("%s: recognised is %v", name, got)
		}
	}
}

// CheckAnyInput checks what holds for whatever a fuzzer makes up: it is refused
// or gives sound outcomes, and the same ones each time.
func (r Reader) CheckAnyInput(t testing.TB, text string, opts exports.Options) {
	t.Helper()
	docs, err := document.Decode([]byte(text))
	if err != nil {
		return
	}
	for _, doc := range docs {
		r.Format.Recognises(doc)
	}
	flags, err := r.Format.Read(docs, opts)
	again, errAgain := r.Format.Read(docs, opts)
	if !reflect.DeepEqual(flags, again) || fmt.Sprint(err) != fmt.Sprint(errAgain) {
		t.Fatalf("two readings differ: %v, %v and %v, %v", flags, err, again, errAgain)
	}
	for key, flag := range flags {
		outcomes := map[flagvalue.Type]exports.Outcome{"": flag.Outcome}
		maps.Copy(outcomes, flag.ByType)
		for as, o := range outcomes {
			_, err := json.Marshal(o.Value)
			sound := o.Serves == exports.ServesVaries && (o.Unknown == "" || o.Value == nil) ||
				o.Unknown == "" && o.Serves == exports.One(o.Value).Serves
			// An object call returns any, and Unleash's provider puts a string there.
			anyType := as == "" || as == flagvalue.Object
			typed := o.Value == nil || flagvalue.Fits(o.Value, as) || anyType && flagvalue.TypeOf(o.Value) != ""
			if err != nil || !sound || !typed {
				t.Errorf("flag %q as %q has the outcome %#v", key, as, o)
			}
		}
	}
}
