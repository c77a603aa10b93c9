package callsites

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"slices"
	"strings"
	"unicode"
)

const directivePrefix = "flagaudit:"

// A directive is what the comments on a line, and above it, say of its sites.
type directive struct {
	keys    []string
	ignored string
}

type fileLine struct {
	file string
	line int
}

// directives are held by the line that they concern.
type directives map[fileLine]directive

// at returns the directive of a site: that of the line with the method's name or,
// in a chain of calls over several lines, of the chain's first.
func (d directives) at(p *program, site node) directive {
	if len(d) == 0 {
		return directive{}
	}
	for _, pos := range []position{p.position(sitePos(p, site)), p.position(site.Node().Pos())} {
		if found, ok := d[fileLine{pos.Filename, pos.Line}]; ok {
			return found
		}
	}
	return directive{}
}

func readDirectives(p *program) (directives, error) {
	found := directives{}
	var errs []error
	for _, pkg := range p.packages {
		if !p.named[pkg.PkgPath] {
			continue
		}
		for _, file := range pkg.Syntax {
			for _, group := range file.Comments {
				for _, comment := range group.List {
					if err := found.read(p, comment, group); err != nil {
						at := p.position(comment.Pos())
						errs = append(errs, fmt.Errorf("%s:%d: %w", at.Filename, at.Line, err))
					}
				}
			}
		}
	}
	return found, errors.Join(errs[:min(len(errs), errorsShown)]...)
}

func (d directives) read(p *program, comment *ast.Comment, group *ast.CommentGroup) error {
	text, ok := strings.CutPrefix(comment.Text, "//"+directivePrefix)
	if !ok {
		loose := strings.TrimLeft(comment.Text[len("//"):], " ")
		if strings.HasPrefix(loose, directivePrefix+"keys") || strings.HasPrefix(loose, directivePrefix+"ignore") {
			return errors.New("a directive begins //flagaudit: with no space")
		}
		return nil
	}
	at := p.position(comment.Pos())
	before, err := p.linePrefix(comment.Pos())
	if err != nil {
		return err
	}
	where := fileLine{at.Filename, at.Line}
	if len(bytes.TrimSpace(before)) == 0 {
		// Other comments, such as a linter's, may stand between it and the code.
		where.line = p.position(group.End()).Line + 1
	}
	parsed := d[where]
	if err := parsed.parse(text); err != nil {
		return err
	}
	d[where] = parsed
	return nil
}

func (d *directive) parse(text string) error {
	verb, rest := text, ""
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		verb, rest = text[:i], strings.TrimSpace(text[i:])
	}
	switch verb {
	case "ignore":
		if rest == "" {
			return errors.New("//flagaudit:ignore needs a reason: write it after the directive")
		}
		d.ignored = rest
	case "keys":
		rest, _, _ = strings.Cut(" "+rest, " //")
		for key := range strings.SplitSeq(rest, ",") {
			key = strings.TrimSpace(key)
			if key == "" || strings.ContainsFunc(key, func(r rune) bool { return unicode.IsSpace(r) || r == '"' }) {
				return errors.New("//flagaudit:keys needs keys without quotes, separated by commas: //flagaudit:keys a,b")
			}
			if !slices.Contains(d.keys, key) {
				d.keys = append(d.keys, key)
			}
		}
	default:
		return fmt.Errorf("unknown directive %q: use //flagaudit:keys or //flagaudit:ignore", "//"+directivePrefix+verb)
	}
	return nil
}
