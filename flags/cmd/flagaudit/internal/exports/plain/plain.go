// Package plain reads a JSON object of flag key to value. Everybody gets that
// value, and null stands for the call site's default.
package plain

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Format recognises every object, so it has to be tried last.
var Format = exports.Format{Name: "plain", Recognises: recognises, Read: read}

func recognises(doc document.Document) bool { return bytes.HasPrefix(doc, []byte("{")) }

func read(docs []document.Document, _ exports.Options) (exports.Flags, error) {
	flags := exports.Flags{}
	for _, doc := range docs {
		if !recognises(doc) {
			return nil, errors.New(`it is an array: write an object such as {"my-flag": true}`)
		}
		var values map[string]flagvalue.Value
		if err := document.Into(doc, &values); err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if _, taken := flags[key]; taken {
				return nil, fmt.Errorf("flag %.200q appears twice: keep one", key)
			}
			flag := exports.Flag{Outcome: exports.One(values[key])}
			if flag.Value != nil {
				flag.Variants = []flagvalue.Value{flag.Value}
			}
			flags[key] = flag
		}
	}
	return flags, nil
}
