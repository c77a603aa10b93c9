package names

import (
	"errors"
	"strings"
)

type Name struct{ text string }

func New(text string) (Name, error) {
	if text == "" {
		return Name{}, errors.New("empty")
	}
	return Name{text: text}, nil
}

func Must(text string) Name {
	name, err := New(text)
	if err != nil {
		panic(err)
	}
	return name
}

func Prefixed(text string) Name { return Must("app." + text) }

func Dashed(text string) Name { return Name{strings.ReplaceAll(text, "_", "-")} }

func Either(text string) Name {
	if len(text) > 3 {
		return Name{"long"}
	}
	return Name{text}
}

func (n Name) String() string { return n.text }

func (n Name) Lower() string { return strings.ToLower(n.text) }

var Beta = Must("Beta")
