package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/readyfx/readyfx/internal/errs"
)

// fromJSON takes several values in a row too, as a loop over pages saves them.
func fromJSON(text []byte) (docs []Document, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], space))
		if start == len(text) {
			return docs, nil
		}
		if text[start] != '{' && text[start] != '[' {
			return nil, atOffset(text, start, errors.New("there is other text after the end of the JSON: remove it"))
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, syntaxError(text, start, err)
		}
		if offset, err := checkJSON(raw); err != nil {
			return nil, atOffset(text, start+offset, err)
		}
		docs = append(docs, Document(raw))
	}
}

func syntaxError(text []byte, start int, err error) error {
	// A Decoder's offsets leave out white space between values. Unmarshal's are exact.
	syntax, ok := errs.As[*json.SyntaxError](json.Unmarshal(text[start:], new(json.RawMessage)))
	end := len(bytes.TrimRight(text, space))
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) || start+int(syntax.Offset) > end {
		return atOffset(text, end, errors.New("the JSON is cut short: export the flags again"))
	}
	// Nesting beyond the decoder's own limit comes as a syntax error.
	if offset, err := checkJSON(text[start:][:syntax.Offset-1]); err != nil {
		return atOffset(text, start+offset, err)
	}
	return atOffset(text, start+int(syntax.Offset)-1,
		errors.New("not valid JSON: look for a stray comma, a comment, NaN or a missing quote"))
}

// checkJSON finds what encoding/json lets pass in a valid value or the start of
// one: duplicate keys, deep nesting and numbers that no flag can hold.
func checkJSON(text []byte) (offset int, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	type level struct {
		keys    map[string]bool // nil in an array
		inValue bool
	}
	open := []level{{}}
	for err == nil {
		token, end := decoder.Token()
		if end != nil {
			return 0, nil
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		current := &open[len(open)-1]
		current.inValue = !current.inValue
		switch token := token.(type) {
		case string:
			if current.keys != nil && current.inValue {
				if current.keys[token] {
					err = duplicateKey(token)
				}
				current.keys[token] = true
			}
		case json.Number:
			if !usable(token) {
				err = errNumber
			}
		case json.Delim:
			if len(open) > MaxDepth {
				err = errTooDeep
			}
			if open = append(open, level{}); token == '{' {
				open[len(open)-1].keys = map[string]bool{}
			}
		}
	}
	return int(decoder.InputOffset()), err
}
