package callsites

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// maxValues bounds an object default, whose parts may be shared many times over.
const maxValues = 100_000

// An encoder turns terms into what encoding/json would make of their values.
type encoder struct {
	*program
	count int
}

// valueOf returns the value of t, or why there is none.
func (p *program) valueOf(t *term) (flagvalue.Value, error) { return (&encoder{program: p}).value(t) }

func (e *encoder) value(t *term) (flagvalue.Value, error) {
	if e.count++; e.count > maxValues {
		return nil, fmt.Errorf("it holds more than %d values", maxValues)
	}
	if t.kind != unknown && e.count > 1 || t.kind == record || t.kind == list || t.kind == table {
		if t.typ != nil && hasOwnEncoding(t.typ) {
			return nil, fmt.Errorf("%s has its own JSON form", typeName(t.typ))
		}
	}
	switch t.kind {
	case null:
		return nil, nil
	case scalar:
		return scalarValue(t.value)
	case list:
		array := make([]any, len(t.args))
		for i, element := range t.args {
			var err error
			if array[i], err = e.value(element); err != nil {
				return nil, err
			}
		}
		return array, nil
	case table:
		return e.table(t)
	case record:
		return e.record(t)
	}
	return nil, errors.New(cmp.Or(t.reason, "it is not a JSON value"))
}

func hasOwnEncoding(t types.Type) bool {
	if slice, ok := t.Underlying().(*types.Slice); ok && types.Identical(slice.Elem(), types.Typ[types.Byte]) {
		return true
	}
	return slices.ContainsFunc([]string{"MarshalJSON", "MarshalText"}, func(name string) bool {
		method, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		return method != nil
	})
}

func scalarValue(v constant.Value) (flagvalue.Value, error) {
	switch v.Kind() {
	case constant.Bool, constant.String:
		return constant.Val(v), nil
	case constant.Int:
		return json.Number(v.ExactString()), nil
	case constant.Float:
		f, _ := constant.Float64Val(v)
		text, err := json.Marshal(f)
		return json.Number(text), err
	}
	return nil, fmt.Errorf("%s is not a JSON value", v)
}

func (e *encoder) table(t *term) (flagvalue.Value, error) {
	object := map[string]any{}
	for pair := range slices.Chunk(t.args, 2) {
		key, err := e.value(pair[0])
		if err != nil {
			return nil, err
		}
		if !is[string](key) && !is[json.Number](key) {
			return nil, fmt.Errorf("%s is not a JSON object", typeName(t.typ))
		}
		if object[fmt.Sprint(key)], err = e.value(pair[1]); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func (e *encoder) record(t *term) (flagvalue.Value, error) {
	fields := pointee(t.typ).Underlying().(*types.Struct)
	object := map[string]any{}
	for i, member := range t.args {
		field, tag := fields.Field(i), reflect.StructTag(fields.Tag(i)).Get("json")
		name, option, _ := strings.Cut(tag, ",")
		if field.Embedded() || option != "" && option != "omitempty" {
			return nil, fmt.Errorf("the JSON form of the field %s of %s is not worked out", field.Name(), typeName(t.typ))
		}
		if !field.Exported() || tag == "-" {
			continue
		}
		if e.fieldMayChange(field.Origin()) {
			return nil, fmt.Errorf("the field %s is filled at run time", field.Name())
		}
		value, err := e.value(member)
		if err != nil {
			return nil, err
		}
		if option == "" || !isEmpty(member, field.Type()) {
			object[cmp.Or(name, field.Name())] = value
		}
	}
	return object, nil
}

// isEmpty is the rule of the omitempty option.
func isEmpty(t *term, field types.Type) bool {
	if t.kind == null || types.IsInterface(field) || t.kind == record {
		return t.kind == null
	}
	return t.id == zero(field).id || t.kind != scalar && len(t.args) == 0
}
