package goff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

type flag struct {
	settings
	steps []step
}

type step struct {
	settings
	date *date
}

// readFlag fills the embedded settings apart, so that errors name the file's fields alone.
func readFlag(entry json.RawMessage) (f flag, err error) {
	var schedule struct {
		Steps []json.RawMessage `json:"scheduledRollout"`
	}
	if err := cmp.Or(document.Into(document.Document(entry), &f.settings), document.Into(document.Document(entry), &schedule)); err != nil {
		return flag{}, err
	}
	f.steps = make([]step, len(schedule.Steps))
	for i, raw := range schedule.Steps {
		var when struct {
			Date *date `json:"date"`
		}
		if err := cmp.Or(document.Into(document.Document(raw), &f.steps[i].settings), document.Into(document.Document(raw), &when)); err != nil {
			return flag{}, fmt.Errorf("step %d of its scheduledRollout: %w", i+1, err)
		}
		f.steps[i].date = when.Date
	}
	return f, nil
}

// settings are what a scheduled step can change. A nil field is left alone.
type settings struct {
	Variations      map[text]flagvalue.Value `json:"variations"`
	Targeting       []rule                   `json:"targeting"`
	DefaultRule     *rule                    `json:"defaultRule"`
	Disable         *bool                    `json:"disable"`
	BucketingKey    text                     `json:"bucketingKey"`
	Experimentation struct {
		Start *date `json:"start"`
		End   *date `json:"end"`
	} `json:"experimentation"`
}

type rule struct {
	Name        text             `json:"name"`
	Query       *text            `json:"query"`
	Disable     *bool            `json:"disable"`
	Variation   *text            `json:"variation"`
	Percentage  map[text]float64 `json:"percentage"`
	Progressive *progressive     `json:"progressiveRollout"`
}

type progressive struct {
	Initial milestone `json:"initial"`
	End     milestone `json:"end"`
}

type milestone struct {
	Variation  *text    `json:"variation"`
	Percentage *float64 `json:"percentage"`
	Date       *date    `json:"date"`
}

// A text may be any scalar: to the service, YAML's `variation: true` is a name.
type text = document.Text

type date struct{ time.Time }

// The timestamps of JSON, YAML and TOML. Those without a zone are in UTC.
var dateLayouts = []string{
	"2006-1-2T15:4:5Z07:00", "2006-1-2t15:4:5Z07:00", "2006-1-2 15:4:5Z07:00",
	"2006-1-2T15:4:5", "2006-1-2 15:4:5", "2006-1-2",
}

func (d *date) UnmarshalJSON(data []byte) error {
	var written text
	if err := written.UnmarshalJSON(data); err != nil {
		return err
	}
	for _, layout := range dateLayouts {
		if parsed, err := time.Parse(layout, string(written)); err == nil {
			d.Time = parsed
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a date: write it like 2030-01-31T09:00:00Z", written)
}

func orZero[T any](optional *T) (value T) {
	if optional != nil {
		value = *optional
	}
	return value
}
