package pinfile

import (
	"reflect"
	"strings"
	"testing"
)

// beyondAllowance returns a file in which the pin "last" comes after all that is decoded.
func beyondAllowance(last string) []byte {
	return []byte(`{"version": 1, "flags": {"first": {"value": ["` + strings.Repeat("x", maxDecoded-len(`[""]`)) + "\"]},\n" +
		`"last": {"value": ` + last + `}}}`)
}

func TestALargeFileIsKeptAsTextAndReadWhole(t *testing.T) {
	pins, err := Parse(beyondAllowance("{\"tenant\": 9007199254740993,\n \"a b\": [2.50, {}, \"<\\ud800\"]}"))
	if err != nil {
		t.Fatal(err)
	}
	if _, decoded := pins["first"].Value.([]any); !decoded || pins["last"].Value != Undecoded(`{"tenant":9007199254740993,"a b":[2.50,{},"<\ud800"]}`) {
		t.Errorf("got a %T and %#v", pins["first"].Value, pins["last"].Value)
	}
	want := map[string]any{"tenant": int64(1<<53 + 1), "a b": []any{2.5, map[string]any{}, "<\ufffd"}}
	if got, ok := pins["last"].Object(); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("Object = %#v", got)
	}
}

func TestAPinIsWrittenAlikeInASmallFileAndALargeOne(t *testing.T) {
	for _, value := range []string{
		`[]`, `{}`, `{"b": 1.50, "a": [{"z": 9007199254740993, "y": null}, {}, 1e3], "a b": {"d": true, "c": -0}}`,
		`{"\u0062": "\u00e9\/<\u003e\ud800x\ud83d\ude00", "a\"": "\b\u000a\u007f", "a#": "` + "\u2028" + `", "\n": 0, "😀": 1, "\uffee": 2}`,
	} {
		var written [2]string
		for i, file := range [][]byte{[]byte(`{"version": 1, "flags": {"last": {"value": ` + value + `}}}`), beyondAllowance(value)} {
			pins, err := Parse(file)
			if _, undecoded := pins["last"].Value.(Undecoded); err != nil || undecoded != (i == 1) {
				t.Fatalf("got a %T, %v", pins["last"].Value, err)
			}
			text, err := Marshal(Pins{"last": pins["last"]})
			if err != nil {
				t.Fatal(err)
			}
			written[i] = string(text)
		}
		if written[0] != written[1] {
			t.Errorf("a small file gives %s, and a large one %s", written[0], written[1])
		}
	}
}

func TestWhatIsKeptAsTextIsCheckedToo(t *testing.T) {
	for last, want := range map[string]string{
		"[\n1e999]": `line 3: flag "last" has a number beyond`,
		strings.Repeat("[", 65) + strings.Repeat("]", 65): `line 2: flag "last" is nested deeper`,
	} {
		if _, err := Parse(beyondAllowance(last)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Parse(beyondAllowance(strings.Repeat("[", 64) + strings.Repeat("]", 64))); err != nil {
		t.Error(err)
	}
}

func TestNestedObjectsAllocateNothingEach(t *testing.T) {
	const objects = maxDecoded / 4
	nest := strings.Repeat(`{"":`, 32) + "null" + strings.Repeat("}", 32) + ","
	data := []byte(`{"version": 1, "flags": {"a": {"value": [` + strings.Repeat(nest, objects/32) + `null]}}}`)
	allocations := testing.AllocsPerRun(1, func() {
		if _, err := Parse(data); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > objects/100 {
		t.Errorf("%d objects took %.0f allocations", objects, allocations)
	}
}
