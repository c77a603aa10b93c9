package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/readyfx/readyfx/internal/errs"
)

// fromJSON accepts several values in a row, because a loop over pages saves them so.
func (b *Budget) fromJSON(text []byte) (docs []Document, err error) {
	decoder := newDecoder(text)
	for {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], space))
		if start == len(text) {
			return docs, nil
		}
		if text[start] != '{' && text[start] != '[' {
			return nil, atOffset(text, start, errors.New("there is other text after the end of the JSON: remove it"))
		}
		if offset, err := b.checkValue(decoder, text); err != nil {
			return nil, atOffset(text, offset, err)
		}
		end := decoder.InputOffset()
		docs = append(docs, Document(text[start:end:end]))
	}
}

// newDecoder lets an escape such as \ud800 pass, as encoding/json does.
func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewReader(text), jsontext.AllowInvalidUTF8(true))
}

// checkValue reads one value of text to its end, and returns where an error is.
// The decoder checks the syntax and refuses duplicate keys, and this adds the
// limits on nesting, on numbers and on how much there is.
func (b *Budget) checkValue(decoder *jsontext.Decoder, text []byte) (offset int, err error) {
	widthBefore := b.width
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return syntaxError(text, err)
		}
		// In an object, names and values count alike, and a name leaves the length odd.
		within, length := decoder.StackIndex(decoder.StackDepth())
		switch kind := token.Kind(); {
		case kind == '{' || kind == '[':
			b.collections++
		case within == '[':
			b.values, b.width = b.values+1, max(b.width, widthBefore+int(length))
		case within == '{' && length%2 == 0:
			b.values, b.width = b.values+1, max(b.width, widthBefore+int(length/2))
		}
		switch {
		case b.overspent():
			return int(decoder.InputOffset()), errTooMany
		case decoder.StackDepth() == 0:
			return 0, nil
		case decoder.StackDepth() > MaxDepth:
			return int(decoder.InputOffset()), errTooDeep
		case token.Kind() == '0' && !usable(json.Number(token.String())):
			return int(decoder.InputOffset()), errNumber
		}
	}
}

// syntaxError rewords an error of the decoder, whose own message may quote a credential.
func syntaxError(text []byte, err error) (offset int, reworded error) {
	syntax, ok := errs.As[*jsontext.SyntacticError](err)
	switch {
	case !ok || errors.Is(err, io.ErrUnexpectedEOF):
		return len(bytes.TrimRight(text, space)), errors.New("the JSON is cut short: export the flags again")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return int(syntax.ByteOffset), duplicateKey(syntax.JSONPointer.LastToken())
	}
	return int(syntax.ByteOffset), errors.New("not valid JSON: look for a stray comma, a comment, NaN or a missing quote")
}
