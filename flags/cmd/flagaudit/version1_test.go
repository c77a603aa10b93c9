package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

func TestEveryPinOfTheFrozenVersion1FileIsRead(t *testing.T) {
	frozen := (&shop{T: t}).read("../../internal/pinfile/testdata/v1.json")
	s := newShop(t)
	s.write("pins.json", frozen)

	// Production differs from the pins that the code uses, so each pin has one finding.
	s.write("flags.json", `{"use-grpc": false, "batch-size": 1, "theme": "light"}`)
	var report struct {
		Findings []struct {
			Key      string
			Fallback struct {
				Source string
				Value  json.RawMessage
			}
		}
	}
	s.must(json.Unmarshal([]byte(s.run(checkWithPins+"--format json ./app", 1)), &report))
	var got []string
	for _, f := range report.Findings {
		var value bytes.Buffer
		s.must(json.Compact(&value, f.Fallback.Value))
		got = append(got, fmt.Sprint(f.Key, ": ", f.Fallback.Source, " ", &value))
	}
	want := []string{
		`use-grpc: pin true`,
		`legacy-cart: pin false`,
		`banner: pin "Grüße <b>& 🎉"`,
		`suffix: static ""`,
		`Team/é "a".b: pin "tab\t \\ / 🎉"`,
		`batch-size: static 200`,
		`retries: pin 0`,
		`tenant-id: pin 9007199254740993`,
		`floor: pin -9223372036854775808`,
		`ratio: pin 2.0`,
		`budget: pin 2E3`,
		`share: pin -2.5e-1`,
		`limits: pin {"burst":[1,2.5,null],"plan":{"name":"pro","trial":false},"tenant":9007199254740993}`,
		`regions: pin ["eu",{"us":[]}]`,
		`overrides: pin {}`,
		`blocked: pin []`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("check read\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	// Adding a pin rewrites the file, and must lose nothing of the others.
	pins, err := pinfile.Parse([]byte(frozen))
	s.must(err)
	pins["theme"] = pinfile.Pin{Value: "dark"}
	values := map[string]any{}
	for key, pin := range pins {
		values[key] = pin.Value
	}
	production, err := json.Marshal(values)
	s.must(err)
	s.write("flags.json", string(production))
	s.run(pin+"--all --production-format plain ./app", 0, "wrote 17 pins")
	if rewritten, err := pinfile.Parse([]byte(s.read("pins.json"))); err != nil || !reflect.DeepEqual(rewritten, pins) {
		t.Errorf("pin wrote, with the error %v:\n%s", err, s.read("pins.json"))
	}
}
