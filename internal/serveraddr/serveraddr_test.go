package serveraddr

import (
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for address, want := range map[string]string{
		"\ufeffREDIS://cache\r\n":          "",
		"redis://app:QQ@QQ%2F@[::1]:6379":  "",
		"unix:///run/redis@main.sock":      "",
		" ":                                "empty",
		"app:QQ@cache":                     "start with redis:// or unix://",
		"redis://":                         "no host",
		"redis://app:QQ QQ@cache":          "percent-encode",
		"redis://app:12/QQ@cache":          "percent-encode",
		"redis://app:12?QQ@cache":          "percent-encode",
		"redis://app:12#QQ@cache":          "percent-encode",
		"redis://cache:0":                  "port",
		"redis://cache:99999999999999999/": "port",
	} {
		_, err := ParseURL(Trim(address), "redis", "unix")
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "QQ")) {
			t.Errorf("%q: got %v, want %q", address, err, want)
		}
	}
}
