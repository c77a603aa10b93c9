package flagvalue_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

func parse(t *testing.T, text string) (v flagvalue.Value) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`2`, `2.0`, true},
		{`0.10`, `1e-1`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`{"a":[1,null]}`, `{"a":[1.0,null]}`, true},
		{`{"a":null}`, `{"b":null}`, false},
		{`"1"`, `1`, false},
		{`[]`, `{}`, false},
		{`null`, `{}`, false},
		{`{"a":{"x":1,"y":[2e0]},"b":"\u0041"}`, `{"b":"A","a":{"y":[2],"x":1}}`, true},
		{`{"a":1,"b":2}`, `{"a":2,"b":1}`, false},
		{`{"a":"b"}`, `{"b":"a"}`, false},
		{`[1,2]`, `[2,1]`, false},
		{`[[1],2]`, `[[1,2]]`, false},
		{`[9007199254740993]`, `[9007199254740992]`, false},
		{`["1","true",[]]`, `[1,true,[]]`, false},
		{`[[]]`, `[{}]`, false},
	} {
		a, b := parse(t, c.a), parse(t, c.b)
		if flagvalue.Equal(a, b) != c.want || flagvalue.Equal(b, a) != c.want {
			t.Errorf("Equal(%s, %s) is not %v", c.a, c.b, c.want)
		}
		if text := pinfile.Undecoded(c.b); flagvalue.TypeOf(b) == flagvalue.Object &&
			(flagvalue.Equal(a, text) != c.want || flagvalue.Equal(text, a) != c.want || flagvalue.Key(text) != flagvalue.Key(b)) {
			t.Errorf("%s compares with %s otherwise while it is undecoded", c.b, c.a)
		}
		if same := flagvalue.Key(a) == flagvalue.Key(b); same != c.want {
			t.Errorf("%s and %s share a key: %v, want %v", c.a, c.b, same, c.want)
		}
	}
}

func TestFits(t *testing.T) {
	for text, want := range map[string][]flagvalue.Type{
		`true`: {flagvalue.Boolean}, `"1"`: {flagvalue.String}, `null`: nil, `[]`: {flagvalue.Object},
		`2.0`: {flagvalue.Int, flagvalue.Float}, `2.5`: {flagvalue.Float}, `1e19`: {flagvalue.Float},
	} {
		all := []flagvalue.Type{flagvalue.Boolean, flagvalue.String, flagvalue.Int, flagvalue.Float, flagvalue.Object, ""}
		got := slices.DeleteFunc(all, func(ty flagvalue.Type) bool { return !flagvalue.Fits(parse(t, text), ty) })
		if !slices.Equal(got, want) {
			t.Errorf("%s fits %q, want %q", text, got, want)
		}
	}
}

func TestTextIsOneExactLine(t *testing.T) {
	const text = `{"a":"<\n>","b":9007199254740993}`
	if got := flagvalue.Text(parse(t, text)); got != text {
		t.Errorf("got %s, want %s", got, text)
	}
}
