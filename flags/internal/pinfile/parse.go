package pinfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/readyfx/readyfx/flags/internal/filetext"
	"github.com/readyfx/readyfx/internal/errs"
)

const (
	smallestFile = `{"version": 1, "flags": {}}`
	jsonSpace    = " \t\r\n"
)

// Parse reads a pin file in UTF-8, or in UTF-16 with a byte order mark. It
// refuses whatever it would have to guess at or drop. An error gives the line
// where there is one, and leaves naming the file to the caller.
func Parse(data []byte) (Pins, error) { return parse(data, nil) }

// ParseWithLines is [Parse], and also returns the line of each key.
func ParseWithLines(data []byte) (Pins, map[string]int, error) {
	lines := map[string]int{}
	pins, err := parse(data, lines)
	return pins, lines, err
}

func parse(data []byte, lines map[string]int) (Pins, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the file has %d bytes, over the limit of %d MiB: pin only the flags in use", len(data), MaxSize>>20)
	}
	text, err := filetext.Decode(data)
	if err != nil {
		return nil, err
	}
	if err := checkSyntax(text); err != nil {
		return nil, err
	}
	// The version goes first, since a newer one explains whatever else is strange.
	if err := newParser(text).version(); err != nil {
		return nil, err
	}
	if err := checkDuplicates(text); err != nil {
		return nil, err
	}
	return newParser(text).file(lines)
}

func checkSyntax(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&ignored{})
	if syntax, ok := errs.As[*json.SyntaxError](err); ok {
		return errorAt(text, syntax.Offset-1, "not valid JSON: %v", syntax)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty: to pin nothing, write " + smallestFile)
	}
	if err != nil {
		return errorAt(text, int64(len(bytes.TrimRight(text, jsonSpace))), "the file ends in the middle of its JSON: restore it")
	}
	if rest := bytes.TrimLeft(text[decoder.InputOffset():], jsonSpace); len(rest) > 0 {
		return errorAt(text, int64(len(text)-len(rest)), "trailing data after the end of the JSON: remove it")
	}
	return nil
}

// checkDuplicates refuses a key that occurs twice in one object, of which
// encoding/json would keep the last. The text is known to be valid JSON.
func checkDuplicates(text []byte) error {
	// The option lets an escape such as \ud800 pass, as encoding/json does.
	_, err := jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true)).ReadValue()
	if found, ok := errs.As[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return errorAt(text, found.ByteOffset, "duplicate key %.200q at %.200q: keep one", found.JSONPointer.LastToken(), found.JSONPointer)
	}
	return err
}

// errorAt returns an error that names the line on which text[:offset] ends.
func errorAt(text []byte, offset int64, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", filetext.Line(text, int(offset)), fmt.Sprintf(format, args...))
}

// ignored is a target for decoding that skips one JSON value.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// A parser walks valid JSON by tokens. Unmarshal would ignore the case of
// field names, and give no lines.
type parser struct {
	text    []byte
	decoder *json.Decoder
}

func newParser(text []byte) *parser {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return &parser{text: text, decoder: decoder}
}

func (p *parser) errorf(format string, args ...any) error {
	return errorAt(p.text, p.decoder.InputOffset(), format, args...)
}

func (p *parser) version() error {
	found := false
	err := p.object("the file", smallestFile, func(name string) error {
		if name != "version" {
			return p.decoder.Decode(&ignored{})
		}
		found = true
		token, err := p.decoder.Token()
		version, _ := Pin{Value: token}.Int()
		switch {
		case version > Version:
			return p.errorf("version %d is newer than this build reads (%d): upgrade readyfx", version, Version)
		case version < 1:
			return p.errorf(`"version" must be the number %d`, Version)
		}
		return err
	})
	if err == nil && !found {
		return errors.New(`"version" is missing: a pin file has the form ` + smallestFile)
	}
	return err
}

// file reads the pins. It records the line of each key in lines, unless that is nil.
func (p *parser) file(lines map[string]int) (Pins, error) {
	var pins Pins
	line, counted := 1, int64(0)
	err := p.object("the file", smallestFile, func(name string) error {
		switch name {
		case "version":
			return p.decoder.Decode(&ignored{})
		case "flags":
			pins = Pins{}
			return p.object(`"flags"`, `{"my-flag": {"value": true}}`, func(key string) (err error) {
				if lines != nil {
					line += filetext.LineBreaks(p.text[counted:p.decoder.InputOffset()])
					lines[key], counted = line, p.decoder.InputOffset()
				}
				pins[key], err = p.pin(fmt.Sprintf("flag %.200q", key))
				return err
			})
		}
		return p.errorf(`unknown field %.200q: the file has only "version" and "flags"`, name)
	})
	if err != nil {
		return nil, err
	}
	if pins == nil {
		return nil, errors.New(`"flags" is missing: to pin nothing, write ` + smallestFile)
	}
	return pins, nil
}

func (p *parser) pin(flag string) (pin Pin, err error) {
	start := p.decoder.InputOffset()
	err = p.object(flag, `{"value": true}`, func(name string) error {
		if name != "value" && name != "static" && name != "reason" {
			return p.errorf(`%s has the unknown field %.200q: use "value", "static" or "reason"`, flag, name)
		}
		value, err := p.value(flag, 0)
		if err != nil {
			return err
		}
		var ok bool
		switch name {
		case "value":
			if pin.Value = value; value == nil {
				return p.errorf("%s has a null value: give it one, or remove the pin", flag)
			}
		case "static":
			if pin.Static, ok = value.(bool); !ok {
				return p.errorf(`"static" of %s must be true or false, without quotes`, flag)
			}
		case "reason":
			if pin.Reason, ok = value.(string); !ok {
				return p.errorf(`"reason" of %s must be a string`, flag)
			}
		}
		return nil
	})
	if err == nil && pin.Value == nil {
		err = errorAt(p.text, start, `%s has no "value": give it one, or remove the pin`, flag)
	}
	return pin, err
}

func (p *parser) value(flag string, depth int) (any, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Number:
		if _, err := token.Float64(); err != nil || len(token) > maxNumberLength {
			return nil, p.errorf("%s has a number beyond float64 or over %d characters long: make it a string", flag, maxNumberLength)
		}
	case json.Delim:
		if depth == maxDepth {
			return nil, p.errorf("%s is nested deeper than the limit of %d levels", flag, maxDepth)
		}
		if token == '[' {
			return p.elements(flag, depth+1)
		}
		object := map[string]any{}
		return object, p.members(func(name string) (err error) {
			object[name], err = p.value(flag, depth+1)
			return err
		})
	}
	return token, nil
}

// elements reads the rest of an array whose opening bracket has been read.
func (p *parser) elements(flag string, depth int) ([]any, error) {
	array := []any{}
	for p.decoder.More() {
		element, err := p.value(flag, depth)
		if err != nil {
			return nil, err
		}
		array = append(array, element)
	}
	_, err := p.decoder.Token()
	return array, err
}

// object reads an object, calling member to read each value.
func (p *parser) object(what, example string, member func(name string) error) error {
	if token, err := p.decoder.Token(); err != nil || token != json.Delim('{') {
		return p.errorf("%s must be an object such as %s", what, example)
	}
	return p.members(member)
}

// members reads the rest of an object whose opening brace has been read.
func (p *parser) members(member func(name string) error) error {
	for p.decoder.More() {
		token, err := p.decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if err := member(name); err != nil {
			return err
		}
	}
	_, err := p.decoder.Token()
	return err
}
