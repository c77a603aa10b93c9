package flagd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

// A source is a flag definition, and the resource that holds it, if any.
type source struct {
	definition document.Document
	resource   resource
}

type resource struct {
	namespace, name string
	file            string // the key in a ConfigMap's data
}

func (r resource) String() string { return path.Join(r.namespace, r.name, r.file) }

func (r resource) isCalled(name string) bool {
	return name == r.name || name == r.String() ||
		name == path.Join(r.namespace, r.name) || name == path.Join(r.name, r.file)
}

func (r resource) blame(err error) error {
	if r == (resource{}) {
		return err
	}
	return fmt.Errorf("resource %.200q: %w", r, err)
}

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func typeOf(doc document.Document) (meta typeMeta, ok bool) {
	err := document.Into(doc, &meta)
	return meta, err == nil && meta.Kind != "" && meta.APIVersion != ""
}

func isKubernetes(doc document.Document) bool {
	_, ok := typeOf(doc)
	return ok
}

// unwrap returns the flag definitions in doc. Kubernetes objects of other kinds
// hold none.
func unwrap(doc document.Document, budget *document.Budget) ([]source, error) {
	meta, ok := typeOf(doc)
	if !ok {
		return []source{{definition: doc}}, nil
	}
	return unwrapObject(doc, meta.Kind, budget)
}

func unwrapObject(doc document.Document, kind string, budget *document.Budget) ([]source, error) {
	if strings.TrimSuffix(kind, "List") == "FeatureFlagConfiguration" {
		return nil, errors.New("flagd no longer loads a FeatureFlagConfiguration: migrate it to a FeatureFlag of core.openfeature.dev/v1beta1, or pass the content of its spec.featureFlagSpec")
	}
	if !slices.Contains([]string{"FeatureFlag", "ConfigMap", ""}, strings.TrimSuffix(kind, "List")) {
		return nil, nil
	}
	var object struct {
		Metadata struct{ Namespace, Name string }
		Spec     struct{ FlagSpec json.RawMessage }
		Data     map[string]any
		Items    []json.RawMessage
	}
	err := document.Into(doc, &object)
	name := resource{namespace: object.Metadata.Namespace, name: object.Metadata.Name}
	switch {
	case err != nil:
		return nil, name.blame(err)
	case kind == "ConfigMap":
		return unwrapFiles(object.Data, name, budget)
	case kind != "FeatureFlag":
		return unwrapItems(object.Items, strings.TrimSuffix(kind, "List"), budget)
	case object.Spec.FlagSpec == nil:
		return nil, name.blame(errors.New("it has no spec.flagSpec: export it again"))
	}
	return []source{{document.Document(object.Spec.FlagSpec), name}}, nil
}

// unwrapItems takes the kind that a list's own implies, since the API server
// leaves it out of the items.
func unwrapItems(items []json.RawMessage, kind string, budget *document.Budget) (sources []source, err error) {
	for _, item := range items {
		meta, _ := typeOf(document.Document(item))
		held, err := unwrapObject(document.Document(item), cmp.Or(meta.Kind, kind), budget)
		if err != nil {
			return nil, err
		}
		sources = append(sources, held...)
	}
	return sources, nil
}

func unwrapFiles(files map[string]any, name resource, budget *document.Budget) (sources []source, err error) {
	for _, name.file = range slices.Sorted(maps.Keys(files)) {
		text, _ := files[name.file].(string)
		meant := meantForFlagd(name.file, text)
		if !meant && !strings.Contains(text, "variants") {
			continue
		}
		docs, err := budget.Decode([]byte(text), dialect)
		if err != nil && meant || document.IsOverLimit(err) {
			return nil, name.blame(err)
		}
		for _, doc := range docs {
			if meant || isDefinition(doc) {
				sources = append(sources, source{doc, name})
			}
		}
	}
	return sources, nil
}

// meantForFlagd tells a damaged definition from a ConfigMap's other files.
func meantForFlagd(file, text string) bool {
	file = strings.ToLower(file)
	extension := path.Ext(file)
	return slices.Contains([]string{".json", ".yaml", ".yml"}, extension) &&
		(strings.HasSuffix(file, ".flagd"+extension) || strings.Contains(text, "defaultVariant"))
}
