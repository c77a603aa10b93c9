package report

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestTheLayoutIsThatOfEncodingJSON(t *testing.T) {
	const text = `{"a":[],"b":{},"c":[[],{"d":[1,null]},{}],"e\\":"\"{[,:]}\\\"\\","f":-1.5e3}`
	var got, want bytes.Buffer
	if err := json.Indent(&want, []byte(text+"\n"), "", "  "); err != nil {
		t.Fatal(err)
	}
	if err := writeJSON(&got, json.RawMessage(text)); err != nil || got.String() != want.String() {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &got, &want)
	}
}
