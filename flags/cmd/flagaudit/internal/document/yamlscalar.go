package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// scalar returns the JSON value of a YAML scalar.
func (d Dialect) scalar(n *yaml.Node, at field) (any, error) {
	if n.ShortTag() == "!!str" {
		if value, ok := boolean11(n.Value); ok && (d.Version11 && n.Style == 0 || d.isBoolean(at)) {
			return value, nil
		}
		return n.Value, nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, errors.New("a value does not fit its YAML tag: remove the tag")
	}
	switch value := value.(type) {
	case time.Time:
		switch {
		case d.Version11:
			return n.Value, nil
		case d.Untyped || at.inValue:
			return value.Format(time.RFC3339Nano), nil
		}
		return timestamp(n.Value, value), nil
	case float64:
		return exactFloat(n.Value, value)
	}
	return value, nil
}

// key returns the name that a mapping's key has in JSON.
func (d Dialect) key(n *yaml.Node) string {
	if !d.Version11 && !d.Untyped {
		return n.Value
	}
	if value, ok := boolean11(n.Value); ok && d.Version11 && n.Style == 0 {
		return strconv.FormatBool(value)
	}
	var value any
	switch tag := n.ShortTag(); {
	case tag == "!!str", tag == "!!null", tag == "!!timestamp" && d.Version11, n.Decode(&value) != nil:
		return n.Value
	}
	return fmt.Sprint(value)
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
