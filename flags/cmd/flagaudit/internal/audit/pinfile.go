package audit

import "github.com/readyfx/readyfx/flags/internal/pinfile"

// A PinFile holds pins and where each is written.
type PinFile struct {
	Name  string
	Pins  pinfile.Pins
	Size  int // in bytes
	lines map[string]int
}

// ParsePins reads the content of the pin file called name.
func ParsePins(name string, data []byte) (PinFile, error) {
	pins, lines, err := pinfile.ParseWithLines(data)
	if err != nil {
		return PinFile{}, err
	}
	return PinFile{Name: name, Pins: pins, Size: len(data), lines: lines}, nil
}

func (f PinFile) locate(key string) Location {
	return Location{File: f.Name, Line: max(1, f.lines[key])}
}
