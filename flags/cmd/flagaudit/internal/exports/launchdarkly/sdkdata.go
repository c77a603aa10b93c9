package launchdarkly

import (
	"fmt"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// sdkData is what the SDK polls for, or loads from a file.
type sdkData struct {
	Flags      members                    `json:"flags"`
	FlagValues map[string]flagvalue.Value `json:"flagValues"`
	Segments   members                    `json:"segments"`
}

var flagFields = exports.Fields{
	Names: strings.Fields(`attribute bucketBy clauses contextKind contextTargets deleted fallthrough key kind negate
		offVariation on op prerequisites rollout rules targets values variation variations weight`),
	Opaque: []string{"values", "variations"},
}

func (p project) addSDKData(data sdkData) error {
	for _, key := range sortedKeys(data.Flags) {
		exact, mistake := flagFields.Exact(data.Flags[key])
		entry := flag{mistake: mistake}
		if err := decodeEntry(exact, &entry); err != nil {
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
