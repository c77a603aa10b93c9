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
	in := p.fileAt(pos)
	return in.tokens.PositionFor(pos, in.fromCgo)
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

// linePrefix returns what stands before pos on its line, as the user wrote it.
func (p *program) linePrefix(pos token.Pos) ([]byte, error) {
	in, at := p.fileAt(pos), p.position(pos)
	if !in.fromCgo {
		return bytes.TrimPrefix(in.text[at.Offset-(at.Column-1):at.Offset], []byte("\ufeff")), nil
	}
	// The parser has not seen the file that cgo rewrote.
	if in.lines == nil {
		text, err := os.ReadFile(p.position(in.syntax.Package).Filename)
		if err != nil {
			return nil, err
		}
		in.lines = slices.Collect(bytes.Lines(text))
	}
	if at.Line > len(in.lines) {
		return nil, fmt.Errorf("%s changed while it was read: run again", at.Filename)
	}
	line := in.lines[at.Line-1]
	return line[:min(max(at.Column-1, 0), len(line))], nil
}

// column returns the column of pos in UTF-16 code units.
func (p *program) column(pos token.Pos) (int, error) {
	before, err := p.linePrefix(pos)
	column := 1
	for _, r := range string(before) {
		column += utf16.RuneLen(r)
	}
	return column, err
}
