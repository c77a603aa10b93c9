package flipt

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

type file struct {
	Version   text              `json:"version"`
	Namespace namespace         `json:"namespace"`
	Flags     []json.RawMessage `json:"flags"`
	Segments  []json.RawMessage `json:"segments"`
}

// A formatVersion is the version of a features file, which is not Flipt's own.
type formatVersion string

// scales reports a version that only a Flipt reads which scales distributions up to 100.
func (v formatVersion) scales() bool {
	var major, minor int
	_, err := fmt.Sscanf(string(v), "%d.%d", &major, &minor)
	return err == nil && (major > 1 || major == 1 && minor >= 6)
}

// yamlFields matter in YAML alone: Flipt's JSON decoder takes any letter case.
var yamlFields = exports.Fields{
	Names: strings.Fields(`attachment constraints default distributions enabled key keys match_type operator percentage
		property rank rollout rollouts rules segment threshold type value variant variants`),
	Opaque: []string{"attachment"},
}

// A namespace is written as its key, or as an object.
type namespace struct {
	Key text `json:"key"`
}

func (n *namespace) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return n.Key.UnmarshalJSON(data)
	}
	type object namespace
	return json.Unmarshal(data, (*object)(n))
}

type flag struct {
	Type     string    `json:"type"`
	Enabled  bool      `json:"enabled"`
	Variants []variant `json:"variants"`
	Rules    []rule    `json:"rules"`
	Rollouts []rollout `json:"rollouts"`
}

type variant struct {
	Key        text            `json:"key"`
	Default    bool            `json:"default"`
	Attachment flagvalue.Value `json:"attachment"`
}

type rule struct {
	Segment       *selector `json:"segment"`
	Rank          int       `json:"rank"`
	Distributions []struct {
		Variant text    `json:"variant"`
		Rollout float64 `json:"rollout"`
	} `json:"distributions"`
}

type rollout struct {
	Segment   *selector `json:"segment"`
	Threshold *struct {
		Percentage float64 `json:"percentage"`
		Value      bool    `json:"value"`
	} `json:"threshold"`
}

// A selector names segments. It is written as a key, a list of keys, or an object.
type selector struct {
	Key      text   `json:"key"`
	Keys     []text `json:"keys"`
	Operator string `json:"operator"`
	Value    bool   `json:"value"` // in a rollout
}

func (s *selector) UnmarshalJSON(data []byte) error {
	type object selector
	switch data[0] {
	case '{':
		return json.Unmarshal(data, (*object)(s))
	case '[':
		return json.Unmarshal(data, &s.Keys)
	}
	return s.Key.UnmarshalJSON(data)
}

// A text may be any scalar: to Flipt's importer, YAML's `key: 10` is a string.
type text = document.Text
