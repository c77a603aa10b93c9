package pinfile

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// normal returns u as encoding/json would write its decoded value: members are sorted, and
// strings have one spelling. So how a pin is written does not depend on the size of its file.
func (u Undecoded) normal() json.RawMessage {
	n := normalizer{
		decoder: jsontext.NewDecoder(bytes.NewBufferString(string(u)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
		out:     make([]byte, 0, len(u)),
	}
	n.value()
	return n.out
}

// A normalizer copies valid JSON without building its values.
type normalizer struct {
	decoder *jsontext.Decoder
	out     []byte
	members []member // of the objects that are open
}

// A member is a part of the output. There may be millions, and MaxSize bounds the offsets.
type member struct{ start, colon, end int32 }

func (n *normalizer) value() {
	kind := n.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		text, _ := n.decoder.ReadValue()
		n.out = append(n.out, respelled(text)...)
		return
	}
	n.delimiter()
	start, outer := len(n.out), len(n.members)
	for next := n.decoder.PeekKind(); next != '}' && next != ']' && next != 0; next = n.decoder.PeekKind() {
		if len(n.out) > start {
			n.out = append(n.out, ',')
		}
		from := len(n.out)
		n.value()
		if colon := len(n.out); kind == '{' {
			n.out = append(n.out, ':')
			n.value()
			n.members = append(n.members, member{int32(from), int32(colon), int32(len(n.out))})
		}
	}
	n.sort(start, n.members[outer:])
	n.members = n.members[:outer]
	n.delimiter()
}

func (n *normalizer) delimiter() {
	token, _ := n.decoder.ReadToken()
	n.out = append(n.out, byte(token.Kind()))
}

// sort orders the members that fill the output from start on.
func (n *normalizer) sort(start int, members []member) {
	byName := func(a, b member) int {
		return bytes.Compare(unquoted(n.out[a.start:a.colon]), unquoted(n.out[b.start:b.colon]))
	}
	if slices.IsSortedFunc(members, byName) {
		return
	}
	slices.SortFunc(members, byName)
	sorted := make([]byte, 0, len(n.out)-start+1)
	for _, m := range members {
		sorted = append(append(sorted, n.out[m.start:m.end]...), ',')
	}
	copy(n.out[start:], sorted)
}

// respelled returns a scalar with the escapes that encoding/json chooses.
func respelled(scalar []byte) []byte {
	if !bytes.ContainsAny(scalar, "\\\u2028\u2029") {
		return scalar
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(unquoted(scalar))) // Every string can be encoded.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func unquoted(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // Half of a surrogate pair becomes U+FFFD, as in encoding/json.
	return text
}
