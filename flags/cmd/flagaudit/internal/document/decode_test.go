package document_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// decoded returns the documents with their keys sorted, one after the other.
func decoded(t *testing.T, text string) string {
	t.Helper()
	docs, err := document.Decode([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	var all []string
	for _, doc := range docs {
		var value any
		if err := document.Into(doc, &value); err != nil {
			t.Fatalf("%q gives %s: %v", text, doc, err)
		}
		all = append(all, flagvalue.Text(value))
	}
	return strings.Join(all, " ")
}

var accepted = map[string]string{
	`{"a": 9007199254740993, "b": [{"a": 1}, {"a": "a"}]}`: `{"a":9007199254740993,"b":[{"a":1},{"a":"a"}]}`,
	"{\"a\": 1}\n[2]\n": `{"a":1} [2]`,
	`["a"]`:             `["a"]`,

	"a: 9007199254740993\nb: -123456789012345678901234567890": `{"a":9007199254740993,"b":-123456789012345678901234567890}`,
	"a: [0x10, 1_000, +1.5, .5, 2.0, 9007199254740993.0]":     `{"a":[16,1000,1.5,0.5,2.0,9007199254740993.0]}`,
	"true: on\non: yes\n1: ~\nFalse: '1'":                     `{"1":null,"False":"1","on":"yes","true":"on"}`,
	"---\na: 1\n---\n# nothing\n---\n- b\n...\n":              `{"a":1} ["b"]`,
	"---\n{a: 1,}": `{"a":1}`,
	"a: b = c":     `{"a":"b = c"}`,
	"a: 2026-01-02\nb: 2026-01-02T03:04:05.10+01:00\nc: 2026-1-2 03:04:05\nd: '2026-1-2 03:04:05'": `{"a":"2026-01-02","b":"2026-01-02T03:04:05.10+01:00","c":"2026-01-02T03:04:05Z","d":"2026-1-2 03:04:05"}`,
	"x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {<<: [*x, *y], a: 3, d: *y}":                       `{"x":{"a":1,"b":1},"y":{"b":2,"c":2},"z":{"a":3,"b":1,"c":2,"d":{"b":2,"c":2}}}`,
	"a: Hi {{ .Name }}, {{user.Values}} # not {{ .Values.a }}\n# {{ include \"b\" . }}":            `{"a":"Hi {{ .Name }}, {{user.Values}}"}`,
	"resourceVersion: '1'\na: '{{ .Values.B }}'":                                                   `{"a":"{{ .Values.B }}","resourceVersion":"1"}`,
	"'<<': 1": `{"<<":1}`,

	"# note\n[a]\nb = 9007199254740993\n[[a.c]]\nd = 1.5":                      `{"a":{"b":9007199254740993,"c":[{"d":1.5}]}}`,
	"[\"my flag\"] # it's [\nb = '''[['''\nc = \"\"\"\\\"\"\"{\"\"\"":          `{"my flag":{"b":"[[","c":"\"\"\"{"}}`,
	"a = 2026-01-02\nb = 2026-01-02T03:04:05+01:00\nc = [2026-01-02 03:04:05]": `{"a":"2026-01-02","b":"2026-01-02T03:04:05+01:00","c":["2026-01-02T03:04:05Z"]}`,
	"a = [" + strings.Repeat("1.5,", 300) + "]":                                `{"a":[1.5` + strings.Repeat(",1.5", 299) + `]}`,
}

func TestDecode(t *testing.T) {
	for text, want := range accepted {
		if got := decoded(t, text); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestEncodingsGiveTheSameResult(t *testing.T) {
	for _, clean := range []string{"{\n\"ü\": \"🎉\"\n}\n", "# note\nü: 🎉\n", "# note\n\"ü\" = '🎉'\n"} {
		windows := strings.ReplaceAll(clean, "\n", "\r\n")
		texts := []string{clean, windows, "\ufeff" + windows}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
			if err != nil {
				t.Fatal(err)
			}
			texts = append(texts, text)
		}
		for _, text := range texts {
			if got := decoded(t, text); got != `{"ü":"🎉"}` {
				t.Errorf("%q gives %s", text, got)
			}
			if got := document.IsJSONObject([]byte(text)); got != (clean[0] == '{') {
				t.Errorf("IsJSONObject(%q) = %v", text, got)
			}
		}
	}
}

func laughs(level string) string {
	text := "l0: &l0 {a: b}\n"
	for i := range 40 {
		text += fmt.Sprintf("l%d: &l%[1]d "+level+"\n", i+1, i)
	}
	return text
}

const secret = "s3cret"

var refused = []struct{ name, text, want string }{
	{"nothing", "", "empty"},
	{"a mark alone", "\ufeff \r\n", "empty"},
	{"comments alone", "# a\n---\n", "empty"},
	{"a login page", "\n<!DOCTYPE html><p>s3cret: 1", "HTML"},
	{"pasted Markdown", "```json\n{}\n```", "Markdown fence"},
	{"a JSON comment", "// s3cret\n{}", "starts with a comment"},
	{"TOML with bare CR", "[a]\rb = 1", "not valid TOML"},
	{"an error text", "Unauthorized s3cret", "line 1: it is plain text"},
	{"Latin-1", "a: 1\nb: s3cret\xfc", "line 2: the text is neither UTF-8"},
	{"Latin-1 after a mark", "\ufeffa: \xfc", "line 1: the text is neither UTF-8"},
	{"UTF-16 without a mark", "{\x00}\x00", "neither UTF-8"},

	{"cut JSON", "{\n\"a\": \"s3cret", "line 2: the JSON is cut short"},
	{"cut JSON array", "[\"s3cret\"", "line 1: the JSON is cut short"},
	{"JSON that is YAML", "{\r\n\"a\": s3cret,\r\n}", "line 2: not valid JSON"},
	{"a stray comma", "{}\n\n{\"a\": 1,\n}", "line 3: not valid JSON"},
	{"text after JSON", "{}\ns3cret", "line 2: there is other text"},
	{"JSON NaN", `{"a": NaN}`, "NaN"},
	{"JSON overflow", "{\n\"a\": 1e999}", "line 2: a number is"},
	{"JSON duplicate", "{\"a\": {\"b\": {},\n\"\\u0062\": \"s3cret\"}}", `line 2: duplicate key "b"`},
	{"deep JSON", strings.Repeat("[", 201) + strings.Repeat("]", 201), "nested deeper"},
	{"very deep JSON", strings.Repeat("[", 20000), "nested deeper"},

	{"Helm's block", "{{- if .Values.on }}\na: s3cret\n{{- end }}", "line 1: it is an unrendered Helm template"},
	{"Helm in quotes", "a: 1\nb: \"#{{.Values.s3cret}}\"", "line 2: it is an unrendered Helm template"},
	{"Helm's function", "a:\n  {{- include \"s3cret\" . | nindent 2 }}", "line 2: it is an unrendered Helm template"},
	{"Helm in JSON", `{"a": "{{ default 1 $.Release.Name }}"}`, "Helm template"},
	{"Helm in TOML", "[a]\nb = {{ .Values.b }}", "line 2: it is an unrendered Helm template"},
	{"another template", "{{ range .s3cret }}", "unrendered template"},

	{"YAML colon", "a: 1\nb: s3cret: 2", `line 2: mapping values are not allowed in this context: not valid YAML; check the indentation, and quote`},
	{"YAML bracket", "a: [s3cret\nb: 1", "close the bracket"},
	{"TOML header", "[my flag]\nb = 's3cret'", "not valid TOML: a table's header"},
	{"TOML open header", "# note\n[flag\nb = 's3cret'", "not valid TOML: a table's header"},
	{"TOML colon", "[a]\nb: 's3cret'", "line 2: not valid TOML: a key is not followed by ="},
	{"TOML escape", `a = "s3cret\q"`, "unknown escape"},
	{"TOML array", "a = [1 2]", "an array is malformed"},
	{"TOML inline table", "a = {b = 1 c = 2}", "an inline table is malformed"},
	{"TOML two values", "a = 1 s3cret", "other text after a value"},
	{"TOML date", "a = 2030-13-45", "a date is malformed"},
	{"bad YAML", "a: 1\nb: 's3cret\n", "line 2"},
	{"YAML tab", "a:\n\tb: 1", "not tabs"},
	{"YAML NaN", "a: 1\nb: .nan", "line 2: a number is NaN"},
	{"YAML infinity", "a: -.inf", "line 1: a number is NaN"},
	{"YAML duplicate", "1: a\n'1': s3cret", `line 2: duplicate key "1"`},
	{"YAML tag", "a: !!int s3cret", "line 1: a value does not fit"},
	{"YAML template", "a: {{ s3cret }}", "line 1: a key is a list or a mapping"},
	{"no anchor", "a: *s3cret", "no anchor"},
	{"merged scalar", "<<: s3cret", "line 1: << merges"},
	{"alias bomb", laughs("[*l%[2]d, *l%[2]d]"), "aliases expand"},
	{"merge bomb", laughs("{<<: [*l%[2]d, *l%[2]d]}"), "aliases expand"},
	{"circular alias", "a: &a [*a]", "nested deeper"},
	{"circular merge", "a: &a {<<: *a}", "nested deeper"},
	{"deep YAML", "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested deeper"},

	{"bad TOML", "[a]\nb = s3cret", "line 2: not valid TOML: a value is missing or is a bare word"},
	{"cut TOML", "[a]\nb = \"s3cret", "line 2: not valid TOML: a string is not closed"},
	{"TOML NaN", "a = nan", "NaN"},
	{"TOML overflow", "a = 99999999999999999999", "line 1: a number is"},
	{"TOML duplicate", "a = 1\na = 's3cret'", "line 2: duplicate key"},
	{"deep TOML", "a = " + strings.Repeat("[", 20000), "line 1: it is nested deeper"},
	{"deep TOML key", "a = 1\n" + strings.Repeat("b.", 20000) + "c = 1", "line 2: it is nested deeper"},
	{"long TOML key", "a = 1\n[" + strings.Repeat("b", 3000) + "]", "line 2: a key is too long"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refused {
		_, err := document.Decode([]byte(c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want %q and no value", c.name, err, c.want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	if _, err := document.Decode(make([]byte, document.MaxSize+1)); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v, want the limit", err)
	}
}

func TestIntoQuotesNoValue(t *testing.T) {
	for text, want := range map[string]string{
		`{"Count": 31337.5}`:  `field "Count" cannot be a number of this size`,
		`{"When": "31337"}`:   "a time is not of the form",
		`{"Share": "31337x"}`: "a string stands where a number belongs",
		`[31337]`:             "a list is out of place: write a mapping",
	} {
		var target struct {
			Count int
			When  time.Time
			Share json.Number
		}
		err := document.Into(document.Document(text), &target)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "31337") {
			t.Errorf("%s: got %v, want %q and no value", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for text := range accepted {
		f.Add([]byte(text))
	}
	for _, c := range refused {
		if len(c.text) < 500 {
			f.Add([]byte(c.text))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, err := document.Decode(data)
		if (err == nil) == (len(docs) == 0) {
			t.Fatalf("got %d documents and the error %v", len(docs), err)
		}
		for _, doc := range docs {
			again, err := document.Decode(doc)
			if err != nil && strings.Contains(err.Error(), "Helm") {
				continue // The action was written with escapes.
			}
			if err != nil || len(again) != 1 || string(again[0]) != string(doc) {
				t.Fatalf("%s decodes again as %s, %v", doc, again, err)
			}
		}
	})
}
