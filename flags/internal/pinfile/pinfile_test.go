package pinfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	file := func(flags string) string { return "{\"version\": 1,\r\n\"flags\": {\n" + flags + "\n}}" }
	for _, c := range []struct{ text, want string }{
		{"", "the file is empty"},
		{"\ufeff \r\n", "the file is empty"},
		{"null", "line 1: the file must be an object"},
		{"<html>", "line 1: not valid JSON"},
		{"{\"version\": 1,\n\"flags\": {\n\n", "line 2: the file ends in the middle"},
		{file("") + "\n\n{}", "line 6: trailing data"},
		{`{"flags": {}}`, `"version" is missing`},
		{`{"version": 1}`, `"flags" is missing`},
		{`{"version": "1", "flags": {}}`, `line 1: "version" must be the number 1`},
		{`{"version": 0, "flags": {}}`, `line 1: "version" must be the number 1`},
		{"{\"sets\": [],\n\"version\": 2}", "line 2: version 2 is newer"},
		{`{"version": 1, "flags": null}`, `line 1: "flags" must be an object`},
		{`{"version": 1, "Flags": {}}`, `line 1: unknown field "Flags"`},
		{`{"version": 1, "flags": {}, "flags": {}}`, `line 1: duplicate key "flags"`},
		{file(`"a": {"value": 1},`), "line 4: not valid JSON"},
		{file(`"a": true`), `line 3: flag "a" must be an object`},
		{file(`"a": {"value": 1},` + "\n" + `"\u0061": {"value": 2}`), `line 4: duplicate key "a"`},
		{file(`"a": {"value": {"x": 1, "x": 2}}`), `line 3: duplicate key "x" at "/flags/a/value/x"`},
		{file(`"a": {"value": 1, "statc": true}`), `line 3: flag "a" has the unknown field "statc"`},
		{file(`"a": {"value": null}`), `line 3: flag "a" has a null value`},
		{file(`"a": {"static": true}`), `line 3: flag "a" has no "value"`},
		{file(`"a": {"value": 1, "static": "true"}`), `line 3: "static" of flag "a" must be true or false`},
		{file(`"a": {"value": 1, "reason": 5}`), `line 3: "reason" of flag "a" must be a string`},
		{file(`"a": {"value": 1e999}`), `line 3: flag "a" has a number beyond`},
		{file(`"a": {"value": ` + strings.Repeat("[", 65) + strings.Repeat("]", 65) + `}`), `line 3: flag "a" is nested deeper`},
		{file("\"a\": {\"value\": \"Gr\xfc\xdfe\"}"), "line 3: the text is neither UTF-8"},
		{inUTF16(file(""), binary.LittleEndian), "line 1: the text is neither UTF-8"},
		{"\xff\xfe{", "line 1: not valid JSON"},
		{"\xff\xfe{\x00\x3d\xd8", "line 1: not valid JSON"},
		{strings.Repeat(" ", MaxSize+1), "over the limit of 64 MiB"},
	} {
		if pins, err := Parse([]byte(c.text)); pins != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Parse(%.90q) = %v, %v; want an error with %q", c.text, pins, err, c.want)
		}
	}
}

func TestEscapeOfHalfASurrogatePairIsRead(t *testing.T) {
	pins, err := Parse([]byte(`{"version": 1, "flags": {"a": {"value": "\ud800"}}}`))
	if err != nil || pins["a"].Value != "\ufffd" {
		t.Errorf("got %v, %v", pins, err)
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		text  json.Number
		whole bool
		exact int64
		near  float64
	}{
		{"2", true, 2, 2},
		{"2.0", true, 2, 2},
		{"-2E3", true, -2000, -2000},
		{"0.0e999999999", true, 0, 0},
		{"9007199254740993", true, 1<<53 + 1, 1 << 53},
		{"9007199254740993.0", true, 1<<53 + 1, 1 << 53},
		{"9223372036854775807.0", true, math.MaxInt64, 1 << 63},
		{"9223372036854775808", false, 0, 1 << 63},
		{"2.5", false, 0, 2.5},
		{"2.00000000000000000001", false, 0, 2},
		{"1e-999999999", false, 0, 0},
	} {
		pin := Pin{Value: c.text}
		if got, ok := pin.Int(); got != c.exact || ok != c.whole {
			t.Errorf("%s: Int = %d, %v", c.text, got, ok)
		}
		if got, ok := pin.Float(); got != c.near || !ok {
			t.Errorf("%s: Float = %v, %v", c.text, got, ok)
		}
	}
	if _, ok := (Pin{Value: "2"}).Int(); ok {
		t.Error("a string served as an integer")
	}
	want := map[string]any{"burst": []any{1.0, 2.5, nil}, "tenant": int64(1<<53 + 1), "plan": map[string]any{"name": "pro", "trial": false}}
	if got, _ := version1Pins["limits"].Object(); !reflect.DeepEqual(got, want) {
		t.Errorf("Object = %#v", got)
	}
}

func TestMarshal(t *testing.T) {
	const want = `{
  "version": 1,
  "flags": {
    "banner": {"value": "Grüße <b>& 🎉", "reason": "a reason without static"},
    "batch-size": {"value": 200, "static": true, "reason": "on the checkpoint path"},
    "legacy-cart": {"value": false},
    "limits": {"value": {"burst":[1,2.5,null],"plan":{"name":"pro","trial":false},"tenant":9007199254740993}},
    "ratio": {"value": 2.0}
  }
}
`
	pins := Pins{}
	for _, key := range []string{"ratio", "limits", "legacy-cart", "batch-size", "banner"} {
		pins[key] = version1Pins[key]
	}
	if got, err := Marshal(pins); err != nil || string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
	for _, value := range []any{nil, math.NaN(), json.Number("1e999")} {
		if _, err := Marshal(Pins{"a": {Value: value}}); err == nil || !strings.Contains(err.Error(), `flag "a"`) {
			t.Errorf("value %v: got %v, want an error that names the flag", value, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(version1))
	f.Add([]byte(smallestFile))
	f.Add([]byte(inUTF16("\ufeff"+version1, binary.LittleEndian)))
	f.Fuzz(func(t *testing.T, data []byte) {
		pins, err := Parse(data)
		if err != nil {
			return
		}
		for key, pin := range pins {
			_, isBool := pin.Bool()
			_, isText := pin.Text()
			_, isObject := pin.Object()
			near, isNumber := pin.Float()
			if !isBool && !isText && !isObject && !isNumber {
				t.Errorf("flag %q serves no type", key)
			}
			if exact, ok := pin.Int(); ok && float64(exact) != near {
				t.Errorf("flag %q is both %d and %v", key, exact, near)
			}
		}
		written, err := Marshal(pins)
		if err != nil {
			t.Fatal(err)
		}
		read, err := Parse(written)
		if err != nil || !reflect.DeepEqual(read, pins) {
			t.Fatalf("wrote %v, read %v, %v", pins, read, err)
		}
		if again, _ := Marshal(read); !bytes.Equal(again, written) {
			t.Fatalf("wrote %s, then %s", written, again)
		}
	})
}
