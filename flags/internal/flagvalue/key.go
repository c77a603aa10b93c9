package flagvalue

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/readyfx/readyfx/flags/internal/pinfile"
)

// Key returns a text that equal values share, for use as a map key. That of an
// object or array is a hash, which takes no memory beyond the value's text.
func Key(v Value) string {
	switch v := v.(type) {
	case bool:
		return strconv.FormatBool(v)
	case json.Number:
		return oneSpelling(v)
	case []any, map[string]any, pinfile.Undecoded:
		// The options accept whatever encoding/json does.
		decoder := jsontext.NewDecoder(strings.NewReader(Text(v)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		sum := hashNext(decoder)
		return "#" + string(sum[:])
	}
	return Text(v)
}

func oneSpelling(n json.Number) string {
	number := pinfile.Pin{Value: n}
	if whole, ok := number.Int(); ok {
		return strconv.FormatInt(whole, 10)
	}
	near, _ := number.Float()
	return Text(near)
}

type hash = [sha256.Size]byte

// hashNext reads one value.
func hashNext(decoder *jsontext.Decoder) (sum hash) {
	token, _ := decoder.ReadToken() // After an error there are no more members.
	kind := token.Kind()
	more := func() bool { next := decoder.PeekKind(); return next != ']' && next != '}' && next != 0 }
	switch kind {
	case '[':
		for more() {
			sum = join('[', sum, hashNext(decoder))
		}
	case '{':
		for more() {
			// A sum does not depend on the order of the members.
			member := join(':', hashNext(decoder), hashNext(decoder))
			for i := 0; i < len(sum); i += 8 {
				binary.LittleEndian.PutUint64(sum[i:], binary.LittleEndian.Uint64(sum[i:])+binary.LittleEndian.Uint64(member[i:]))
			}
		}
	case '0':
		return sha256.Sum256([]byte("0" + oneSpelling(json.Number(token.String()))))
	default:
		return sha256.Sum256([]byte(string(rune(kind)) + token.String()))
	}
	end, _ := decoder.ReadToken()
	return join(byte(end.Kind()), sum, hash{})
}

func join(mark byte, a, b hash) hash {
	return sha256.Sum256(append(append(append(make([]byte, 0, 1+2*sha256.Size), mark), a[:]...), b[:]...))
}
