package pinfile

import (
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

// The fixture uses every feature of version 1, and stands for the files that users
// have committed. The tests of package flags and of flagaudit load it too.
//
//go:embed testdata/v1.json
var fixture string

// version1 does not depend on how git checks out line ends.
var version1 = strings.ReplaceAll(fixture, "\r\n", "\n")

var version1Pins = Pins{
	"use-grpc":     {Value: true},
	"legacy-cart":  {Value: false},
	"banner":       {Value: "Grüße <b>& 🎉", Reason: "a reason without static"},
	"suffix":       {Value: "", Static: true},
	`Team/é "a".b`: {Value: "tab\t \\ / 🎉"},
	"batch-size":   {Value: json.Number("200"), Static: true, Reason: "on the checkpoint path"},
	"retries":      {Value: json.Number("0")},
	"tenant-id":    {Value: json.Number("9007199254740993")},
	"floor":        {Value: json.Number("-9223372036854775808")},
	"ratio":        {Value: json.Number("2.0")},
	"budget":       {Value: json.Number("2E3")},
	"share":        {Value: json.Number("-2.5e-1")},
	"limits": {Value: map[string]any{
		"burst":  []any{json.Number("1"), json.Number("2.5"), nil},
		"tenant": json.Number("9007199254740993"),
		"plan":   map[string]any{"name": "pro", "trial": false},
	}},
	"regions":   {Value: []any{"eu", map[string]any{"us": []any{}}}},
	"overrides": {Value: map[string]any{}},
	"blocked":   {Value: []any{}},
}

func TestVersion1IsFrozen(t *testing.T) {
	const want = "42103cb9435d6450a9787c2d17f1a84cfaf5e6afac26bc4cb944784f5f26c9cd"
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(version1))); got != want {
		t.Error("testdata/v1.json has changed: restore it, and give a new version of the format a fixture of its own")
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestVersion1AsPeopleSaveIt(t *testing.T) {
	crlf := strings.ReplaceAll(version1, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":     version1,
		"CRLF":      crlf,
		"BOM":       "\ufeff" + crlf,
		"UTF-16 LE": inUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16 BE": inUTF16("\ufeff"+crlf, binary.BigEndian),
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, version1Pins) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
