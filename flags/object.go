package flags

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// maxCloneDepth is the depth of nesting at which an object is taken to hold a cycle.
const maxCloneDepth = 256

// cloneObject copies an object of any type and keeps that type. Unexported
// fields stay shared, and so does the whole of an object with a cycle.
func cloneObject(object any) any {
	var c cloner
	if clone := c.dynamic(object, 0); !c.cyclic {
		return clone
	}
	return object
}

type cloner struct{ cyclic bool }

// dynamic copies the types of decoded JSON directly, and others by reflection, which is slower.
func (c *cloner) dynamic(object any, depth int) any {
	if c.cyclic = c.cyclic || depth > maxCloneDepth; c.cyclic {
		return object
	}
	switch value := object.(type) {
	case nil, bool, string, float64, int64, int:
		return object
	case map[string]any:
		if value == nil {
			return object
		}
		clone := make(map[string]any, len(value))
		for name, member := range value {
			clone[name] = c.dynamic(member, depth+1)
		}
		return clone
	case []any:
		clone := slices.Clone(value)
		for i, element := range value {
			clone[i] = c.dynamic(element, depth+1)
		}
		return clone
	}
	return c.value(reflect.ValueOf(object), depth).Interface()
}

func (c *cloner) value(v reflect.Value, depth int) reflect.Value {
	if c.cyclic = c.cyclic || depth > maxCloneDepth; c.cyclic || v.IsZero() {
		return v
	}
	clone := v
	switch v.Kind() {
	case reflect.Interface:
		clone = reflect.ValueOf(c.dynamic(v.Interface(), depth+1))
	case reflect.Pointer:
		clone = reflect.New(v.Type().Elem()).Convert(v.Type())
		clone.Elem().Set(c.value(v.Elem(), depth+1))
	case reflect.Map:
		clone = reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, member := range v.Seq2() {
			clone.SetMapIndex(key, c.value(member, depth+1))
		}
	case reflect.Slice, reflect.Array:
		clone = reflect.New(v.Type()).Elem()
		if v.Kind() == reflect.Slice {
			clone.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		}
		for i := range v.Len() {
			clone.Index(i).Set(c.value(v.Index(i), depth+1))
		}
	case reflect.Struct:
		clone = reflect.New(v.Type()).Elem()
		clone.Set(v)
		for i := range v.NumField() {
			if field := clone.Field(i); field.CanSet() {
				field.Set(c.value(field, depth+1))
			}
		}
	}
	return clone
}

// equalObjects is reflect.DeepEqual, but quicker for decoded JSON, and nil and
// empty are alike there.
func equalObjects(a, b any) bool { return equalAt(a, b, 0) }

func equalAt(a, b any, depth int) bool {
	if depth > maxCloneDepth {
		return false
	}
	switch a := a.(type) {
	case nil, bool, string, float64, int64, int:
		return a == b
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, func(a, b any) bool { return equalAt(a, b, depth+1) })
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, func(a, b any) bool { return equalAt(a, b, depth+1) })
	}
	return reflect.DeepEqual(a, b)
}

// sameJSON compares two objects whatever Go types hold their parts.
func sameJSON(a, b any) bool {
	var decoded [2]any
	for i, object := range []any{a, b} {
		text, err := json.Marshal(object)
		if err != nil || json.Unmarshal(text, &decoded[i]) != nil {
			return false
		}
	}
	return reflect.DeepEqual(decoded[0], decoded[1])
}
