package filetext

import (
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	const want = "ü\ufffd🎉" // U+FFFD is a character like any other when the file holds it
	for name, data := range map[string]string{
		"UTF-8":             want,
		"UTF-8 with a mark": "\ufeff" + want,
		"UTF-16 LE":         "\xff\xfe\xfc\x00\xfd\xff\x3c\xd8\x89\xdf",
		"UTF-16 BE":         "\xfe\xff\x00\xfc\xff\xfd\xd8\x3c\xdf\x89",
	} {
		if got, err := Decode([]byte(data)); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDecodeNamesTheLineOfBadText(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"Latin-1":               {"a\r\nb\rGr\xfc\xdfe\n", "line 3: "},
		"Latin-1 after a mark":  {"\ufeffa\n\xfc\n", "line 2: "},
		"Latin-1 far down":      {strings.Repeat("a\n", 9999) + "\xfc\n\n", "line 10000: "},
		"a character cut short": {"a\n\xc3", "line 2: "},
		"UTF-16 without a mark": {"{\x00\n\x00}\x00", "line 1: "},
	} {
		if _, err := Decode([]byte(c.data)); err == nil || !strings.HasPrefix(err.Error(), c.want+"the text is neither UTF-8") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
