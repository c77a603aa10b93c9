package flipt

import (
	"encoding/json"
	"fmt"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

type file struct {
	Version   text              `json:"version"`
	Namespace namespace         `json:"namespace"`
	Flags     []json.RawMessage `json:"flags"`
	Segments  []json.RawMessage `json:"segments"`
}

// needsFlipt2 reports a version that Flipt 1 does not read.
func (f *file) needsFlipt2() bool {
	var major, minor int
	_, err := fmt.Sscanf(string(f.Version), "%d.%d", &major, &minor)
	return err == nil && (major > 1 || major == 1 && minor >= 5)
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
