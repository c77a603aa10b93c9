package document

import (
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// scalar returns the JSON value of a YAML scalar.
func scalar(n *yaml.Node) (any, error) {
	tag := n.ShortTag()
	if tag == "!!str" {
		return n.Value, nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, errors.New("a value does not fit its YAML tag: remove the tag")
	}
	switch value := value.(type) {
	case time.Time:
		return timestamp(n.Value, value), nil
	case float64:
		return exactFloat(n.Value, value)
	}
	return value, nil
}

// timestamp keeps a date or an RFC 3339 time as written, since it may be a
// flag's value. YAML's other forms of a time become RFC 3339.
func timestamp(text string, t time.Time) string {
	if _, err := time.Parse(time.RFC3339, text); err == nil || !strings.Contains(text, ":") {
		return text
	}
	return t.Format(time.RFC3339Nano)
}

// exactFloat keeps the digits of a number that the parser could only round.
func exactFloat(text string, near float64) (json.Number, error) {
	text = strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	if len(text) > maxNumberLength {
		return "", errNumber
	}
	if whole, ok := new(big.Int).SetString(text, 10); ok {
		text = whole.String()
	} else if !json.Valid([]byte(text)) {
		text = strconv.FormatFloat(near, 'g', -1, 64)
	}
	if !json.Valid([]byte(text)) {
		return "", errNumber
	}
	return json.Number(text), nil
}
