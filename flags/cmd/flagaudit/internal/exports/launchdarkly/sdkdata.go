package launchdarkly

import (
	"fmt"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// sdkData is what the SDK polls for, or loads from a file.
type sdkData struct {
	Flags      members                    `json:"flags"`
	FlagValues map[string]flagvalue.Value `json:"flagValues"`
	Segments   members                    `json:"segments"`
}

func (p project) addSDKData(data sdkData) error {
	for _, key := range sortedKeys(data.Flags) {
		var entry flag
		if err := decodeEntry(data.Flags[key], &entry); err != nil {
			return fmt.Errorf("flag %q: %w", key, err)
		}
		if entry.Deleted {
			continue
		}
		if err := p.add(key, &entry); err != nil {
			return err
		}
	}
	for _, key := range sortedKeys(data.FlagValues) {
		fixed := flag{On: true, Fallthrough: rule{Variation: new(int)}, Variations: []flagvalue.Value{data.FlagValues[key]}}
		if err := p.add(key, &fixed); err != nil {
			return err
		}
	}
	for _, key := range sortedKeys(data.Segments) {
		var entry segment
		if err := decodeEntry(data.Segments[key], &entry); err != nil {
			return fmt.Errorf("segment %q: %w", key, err)
		}
		if _, twice := p.segments[key]; twice {
			return fmt.Errorf("segment %q occurs twice: remove one, or export the flags again", key)
		}
		p.segments[key] = entry
	}
	return nil
}
