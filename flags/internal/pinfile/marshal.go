package pinfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Marshal writes pins sorted by key, one to a line, so that equal pins give
// equal bytes and a changed pin is a diff of one line. A value may be of any
// type that encoding/json writes. Marshal fails rather than write what [Parse]
// would refuse.
func Marshal(pins Pins) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	var err error
	write := func(before string, value any) {
		out.WriteString(before)
		if err != nil {
			return
		}
		if err = encoder.Encode(value); err == nil {
			out.Truncate(out.Len() - 1) // Encode ends the line
		}
	}

	write("{\n  \"version\": ", Version)
	out.WriteString(",\n  \"flags\": {")
	separator := "\n    "
	for _, key := range slices.Sorted(maps.Keys(pins)) {
		pin := pins[key]
		if text, ok := pin.Value.(Undecoded); ok {
			pin.Value = text.normal()
		}
		write(separator, key)
		write(`: {"value": `, pin.Value)
		if pin.Static {
			write(`, "static": `, true)
		}
		if pin.Reason != "" {
			write(`, "reason": `, pin.Reason)
		}
		if err != nil {
			return nil, fmt.Errorf("flag %q cannot be pinned: %w", key, err)
		}
		out.WriteString("}")
		separator = ",\n    "
	}
	if len(pins) > 0 {
		out.WriteString("\n  ")
	}
	out.WriteString("}\n}\n")

	if err := Check(out.Bytes()); err != nil {
		return nil, fmt.Errorf("these pins would not make a valid file: %w", err)
	}
	return out.Bytes(), nil
}
