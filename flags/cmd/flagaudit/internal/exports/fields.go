package exports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// Fields describes a definition for a service whose decoder, unlike ours, minds
// the letter case of a field's name.
type Fields struct {
	// Names are the fields at any depth.
	Names []string
	// Opaque are those of them that hold the user's own names and values.
	Opaque []string
}

// Exact returns a definition as the service sees it, and a message if that leaves
// out a field which is written in the wrong case.
func (f Fields) Exact(definition json.RawMessage) (seen json.RawMessage, mistake string) {
	var value any
	if document.Into(document.Document(definition), &value) != nil {
		return definition, ""
	}
	if f.correct(value, &mistake) {
		if corrected, err := json.Marshal(value); err == nil {
			return corrected, mistake
		}
	}
	return definition, mistake
}

func (f Fields) correct(value any, mistake *string) (changed bool) {
	list, _ := value.([]any)
	for _, element := range list {
		changed = f.correct(element, mistake) || changed
	}
	object, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		i := slices.IndexFunc(f.Names, func(known string) bool { return strings.EqualFold(known, name) })
		switch {
		case i < 0:
		case f.Names[i] != name:
			delete(object, name)
			*mistake = cmp.Or(*mistake, fmt.Sprintf("the service ignores its field %q, which has to be written %q", name, f.Names[i]))
			changed = true
		case !slices.Contains(f.Opaque, name):
			changed = f.correct(object[name], mistake) || changed
		}
	}
	return changed
}
