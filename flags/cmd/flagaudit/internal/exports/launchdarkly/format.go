package launchdarkly

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// Format reads LaunchDarkly's SDK data, flag files and REST pages.
var Format = exports.Format{Name: "launchdarkly", Recognises: recognises, Read: read, YAML: dialect}

// The Go SDK converts a file's first document to JSON, as YAML 1.1.
var dialect = document.Dialect{Version11: true, Quoted: []string{"on"}, FirstDocument: true}

// members is a JSON object whose values are still to be decoded.
type members map[string]json.RawMessage

func recognises(doc document.Document) bool {
	top := document.Members(doc)
	if document.IsObject(top["flagValues"]) {
		return true
	}
	if flags := document.Members(top["flags"]); flags != nil {
		for _, raw := range flags {
			entry := document.Members(raw)
			if document.IsArray(entry["variations"]) || entry["on"] != nil && entry["key"] != nil {
				return true
			}
		}
		return len(flags) == 0 && document.IsObject(top["segments"])
	}
	var items []json.RawMessage
	if !document.IsArray(top["items"]) || json.Unmarshal(top["items"], &items) != nil {
		return false
	}
	if len(items) == 0 {
		return top["_links"] != nil
	}
	return slices.ContainsFunc(items, func(raw json.RawMessage) bool {
		item := document.Members(raw)
		return document.IsArray(item["variations"]) && (item["key"] != nil || item["_key"] != nil)
	})
}

func read(docs []document.Document, opts exports.Options) (exports.Flags, error) {
	p := project{flags: map[string]*flag{}, segments: map[string]segment{}}
	var pages []page
	for _, doc := range docs {
		if !document.IsObject(doc) {
			return nil, errNotLaunchDarkly
		}
		var data sdkData
		if err := document.Into(doc, &data); err != nil {
			return nil, err
		}
		if data.Flags != nil || data.FlagValues != nil || data.Segments != nil {
			if err := p.addSDKData(data); err != nil {
				return nil, err
			}
			continue
		}
		var pg page
		if err := document.Into(doc, &pg); err != nil {
			return nil, err
		}
		if pg.Items == nil {
			return nil, errNotLaunchDarkly
		}
		pages = append(pages, pg)
	}
	if len(pages) > 0 {
		if len(p.segments) == 0 {
			p.segments = nil
		}
		if err := p.addPages(pages, opts); err != nil {
			return nil, err
		}
	}
	return p.evaluate(opts), nil
}

var errNotLaunchDarkly = errors.New(`it has no "flags", "flagValues" or "items": give LaunchDarkly's SDK data, a flag file or the REST list of flags`)

// decodeEntry decodes one flag, segment or environment.
func decodeEntry[T any](raw json.RawMessage, target *T) error {
	if !document.IsObject(raw) {
		return errors.New("it is not an object: correct it, or export the flags again")
	}
	return document.Into(document.Document(raw), target)
}

// sortedKeys keeps errors and results the same from run to run.
func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (p project) add(key string, f *flag) error {
	switch {
	case key == "":
		return errors.New("a flag has no key: correct it, or export the flags again")
	case p.flags[key] != nil:
		return fmt.Errorf("flag %q occurs twice: remove one, or export the flags again", key)
	case f.Variations == nil:
		return fmt.Errorf(`flag %q has no "variations": correct it, or export the flags again`, key)
	}
	p.flags[key] = f
	return nil
}
