package fxcompat

import (
	"regexp"
	"strings"
)

var (
	missingList     = regexp.MustCompile(`missing types?: (.*)$`)
	missingKey      = regexp.MustCompile(`^(.*?)(?:\[name="(.*?)"\])?(?: \(did you mean.*)?$`)
	missingFunction = regexp.MustCompile(`missing dependencies for function (\S+)`)
)

// Missing is a value that a function takes and nothing provides.
type Missing struct {
	Type, Name string
	Function   string // It is spelled as in `"example.com/store".Open`.
}

// MissingValues reads the text of fx.New's error, since fx has no type for a
// missing value. It returns none if it does not recognise the text.
func MissingValues(failure string) (missing []Missing) {
	list := missingList.FindStringSubmatch(failure)
	if list == nil {
		return nil
	}
	var function string
	if match := missingFunction.FindStringSubmatch(failure); match != nil {
		function = match[1]
	}
	for item := range strings.SplitSeq(list[1], "; ") {
		key := missingKey.FindStringSubmatch(item)
		missing = append(missing, Missing{Type: key[1], Name: key[2], Function: function})
	}
	return missing
}
