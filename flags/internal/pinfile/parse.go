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
func Parse(data []byte) (Pins, error) {
	pins := Pins{}
	if err := parse(data, func(key string, pin Pin, _ int) { pins[key] = pin }); err != nil {
		return nil, err
	}
	return pins, nil
}

// ParseWithLines is [Parse], and also returns the line of each key.
func ParseWithLines(data []byte) (Pins, map[string]int, error) {
	pins, lines := Pins{}, map[string]int{}
	if err := parse(data, func(key string, pin Pin, line int) { pins[key], lines[key] = pin, line }); err != nil {
		return nil, nil, err
	}
	return pins, lines, nil
}

// Check returns the error of [Parse], and keeps nothing.
func Check(data []byte) error { return parse(data, func(string, Pin, int) {}) }

func parse(data []byte, found func(key string, pin Pin, line int)) error {
	if len(data) > MaxSize {
		return fmt.Errorf("the file has %d bytes, over the limit of %d MiB: pin only the flags in use", len(data), MaxSize>>20)
	}
	text, err := filetext.Decode(data)
	if err != nil {
		return err
	}
	if err := checkSyntax(text); err != nil {
		return err
	}
	// The version goes first, since a newer one explains whatever else is strange.
	if err := newParser(text).version(); err != nil {
		return err
	}
	if err := checkDuplicates(text); err != nil {
		return err
	}
	return newParser(text).file(found)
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
	_, err := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true)).ReadValue()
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
	decoder *jsontext.Decoder
	decoded int // see maxDecoded
}

func newParser(text []byte) *parser {
	// The decoder reads a bytes.Buffer in place. Duplicates are left to checkDuplicates.
	return &parser{text: text, decoder: jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

func (p *parser) errorf(format string, args ...any) error {
	return errorAt(p.text, p.decoder.InputOffset(), format, args...)
}

func (p *parser) version() error {
	found := false
	err := p.object("the file", smallestFile, func(name string) error {
		if name != "version" {
			return p.decoder.SkipValue()
		}
		found = true
		text, err := p.decoder.ReadValue()
		version, _ := Pin{Value: json.Number(text)}.Int()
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

// file passes each pin to found.
func (p *parser) file(found func(key string, pin Pin, line int)) error {
	hasFlags, line, counted := false, 1, int64(0)
	err := p.object("the file", smallestFile, func(name string) error {
		switch name {
		case "version":
			return p.decoder.SkipValue()
		case "flags":
			hasFlags = true
			return p.object(`"flags"`, `{"my-flag": {"value": true}}`, func(key string) error {
				line += filetext.LineBreaks(p.text[counted:p.decoder.InputOffset()])
				counted = p.decoder.InputOffset()
				pin, err := p.pin(fmt.Sprintf("flag %.200q", key))
				found(key, pin, line)
				return err
			})
		}
		return p.errorf(`unknown field %.200q: the file has only "version" and "flags"`, name)
	})
	if err == nil && !hasFlags {
		return errors.New(`"flags" is missing: to pin nothing, write ` + smallestFile)
	}
	return err
}

func (p *parser) pin(flag string) (pin Pin, err error) {
	start := p.decoder.InputOffset()
	err = p.object(flag, `{"value": true}`, func(name string) error {
		if name != "value" && name != "static" && name != "reason" {
			return p.errorf(`%s has the unknown field %.200q: use "value", "static" or "reason"`, flag, name)
		}
		value, err := p.value(flag)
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

func (p *parser) value(flag string) (any, error) {
	outside := p.decoder.StackDepth()
	token, err := p.token(flag, outside)
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	}
	start := p.decoder.InputOffset() - 1
	for p.decoder.StackDepth() > outside {
		if _, err := p.token(flag, outside); err != nil {
			return nil, err
		}
	}
	return p.collection(p.text[start:p.decoder.InputOffset()])
}

// token reads a token of a value that began at the depth outside, and holds it to the limits.
func (p *parser) token(flag string, outside int) (jsontext.Token, error) {
	token, err := p.decoder.ReadToken()
	if token.Kind() == '0' {
		number := json.Number(token.String())
		if _, err := number.Float64(); err != nil || len(number) > maxNumberLength {
			return token, p.errorf("%s has a number beyond float64 or over %d characters long: make it a string", flag, maxNumberLength)
		}
	}
	if p.decoder.StackDepth()-outside > maxDepth {
		return token, p.errorf("%s is nested deeper than the limit of %d levels", flag, maxDepth)
	}
	return token, err
}

// object reads an object, calling member to read each value.
func (p *parser) object(what, example string, member func(name string) error) error {
	if token, err := p.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return p.errorf("%s must be an object such as %s", what, example)
	}
	for {
		token, err := p.decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := member(token.String()); err != nil {
			return err
		}
	}
}
