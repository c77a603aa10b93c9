package exports

import (
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// A Format reads one service's exports.
type Format struct {
	// Name is what --production-format takes.
	Name string
	// Recognises reports whether doc is in this format. It goes by the fields of
	// the entries, since several formats have a top-level "flags".
	Recognises func(doc document.Document) bool
	// Read gets every document of every page, in order. With a forced format,
	// none of them may be recognised. The caller names the source in an error.
	Read func(docs []document.Document, opts Options) (Flags, error)
	// YAML is how the service reads YAML. Read gets the documents in this dialect.
	YAML document.Dialect
}
