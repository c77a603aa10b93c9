package callsites

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"slices"
	"unicode/utf16"
)

type position = token.Position

// position ignores //line comments, except in what cgo made of a user's file.
func (p *program) position(pos token.Pos) position {
	tokens := p.fset.File(pos)
	return tokens.PositionFor(pos, p.files[tokens].fromCgo)
}

// sitePos returns where a call begins or, if it ends a chain over several lines,
// where its method is named.
func sitePos(p *program, site node) token.Pos {
	if call, ok := site.Node().(*ast.CallExpr); ok {
		selector, ok := call.Fun.(*ast.SelectorExpr)
		if ok && p.position(selector.Sel.Pos()).Line != p.position(call.Pos()).Line {
			return selector.Sel.Pos()
		}
	}
	return site.Node().Pos()
}

// fileTexts holds the files that have been read, by name.
type fileTexts map[string]fileText

type fileText struct {
	all   []byte
	lines [][]byte
}

func (t fileTexts) read(name string) (fileText, error) {
	if text, ok := t[name]; ok {
		return text, nil
	}
	all, err := os.ReadFile(name)
	if err != nil {
		return fileText{}, err
	}
	t[name] = fileText{all, slices.Collect(bytes.Lines(all))}
	return t[name], nil
}

// linePrefix returns what stands before at on its line.
func (t fileTexts) linePrefix(at position) ([]byte, error) {
	text, err := t.read(at.Filename)
	if err != nil {
		return nil, err
	}
	if at.Line > len(text.lines) {
		return nil, changedError(at.Filename)
	}
	line := text.lines[at.Line-1]
	return bytes.TrimPrefix(line[:min(max(at.Column-1, 0), len(line))], []byte("\ufeff")), nil
}

func changedError(name string) error {
	return fmt.Errorf("%s changed while it was read: run again", name)
}

// column returns the column of at in UTF-16 code units.
func (t fileTexts) column(at position) (int, error) {
	before, err := t.linePrefix(at)
	return len(utf16.Encode(bytes.Runes(before))) + 1, err
}
