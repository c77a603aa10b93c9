package fxcompat

import (
	"fmt"
	"iter"
	"reflect"

	"go.uber.org/fx"
)

// Decorator is one function that was given to fx.Decorate, or a value given to
// fx.Replace, with one of its results. fx's graph shows neither.
type Decorator struct {
	Result Key
	Params []Key
	AtRoot bool
}

// Decorators reads the application's decorators from dig's container. It returns
// none if it does not recognise that.
func (a App) Decorators() (all []Decorator) {
	atRoot := true
	for scope := range a.scopes() {
		for key, node := range entries(scope, "decorators") {
			function := privateField[reflect.Type](node.Interface(), "dtype")
			if function == nil {
				return nil
			}
			decorator := Decorator{Result: key, AtRoot: atRoot}
			for i := range (*function).NumIn() {
				decorator.Params = append(decorator.Params, paramKeys((*function).In(i), "")...)
			}
			all = append(all, decorator)
		}
		atRoot = false
	}
	return all
}

// HasBuilt reports whether a constructor, and not only a decorator, has returned the
// value. It is false if dig's container is not recognised.
func (a App) HasBuilt(key Key) bool {
	for scope := range a.scopes() {
		for built := range entries(scope, "values") {
			if built == key {
				return true
			}
		}
	}
	return false
}

// scopes yields a pointer to each of dig's scopes, the root first.
func (a App) scopes() iter.Seq[reflect.Value] {
	return func(yield func(reflect.Value) bool) {
		root := fieldOf(fieldOf(reflect.ValueOf(a.app), "container"), "scope")
		for queue := []reflect.Value{root}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			if children := fieldOf(queue[0], "childScopes"); children.Kind() == reflect.Slice {
				for _, child := range children.Seq2() {
					queue = append(queue, child)
				}
			}
		}
	}
}

// entries yields the single values in one of a scope's maps, and leaves out the groups.
func entries(scope reflect.Value, field string) iter.Seq2[Key, reflect.Value] {
	return func(yield func(Key, reflect.Value) bool) {
		values := fieldOf(scope, field)
		if values.Kind() != reflect.Map {
			return
		}
		key := reflect.New(values.Type().Key())
		t, name, group := privateField[reflect.Type](key.Interface(), "t"), privateField[string](key.Interface(), "name"), privateField[string](key.Interface(), "group")
		if t == nil || name == nil || group == nil {
			return
		}
		for k, value := range values.Seq2() {
			if key.Elem().Set(k); *group == "" && !yield(KeyOf(*t, *name), value) {
				return
			}
		}
	}
}

// paramKeys returns what a parameter asks for, which is several values if it is an fx.In.
func paramKeys(t reflect.Type, tag reflect.StructTag) (keys []Key) {
	if group := tag.Get("group"); group != "" && t.Kind() == reflect.Slice {
		return []Key{Key(fmt.Sprintf("[type=%v group=%v]", t.Elem(), group))}
	}
	if !isParamObject(t) {
		return []Key{KeyOf(t, tag.Get("name"))}
	}
	for i := range t.NumField() {
		if field := t.Field(i); field.Type != reflect.TypeFor[fx.In]() {
			keys = append(keys, paramKeys(field.Type, field.Tag)...)
		}
	}
	return keys
}

func isParamObject(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	field, _ := t.FieldByName("In")
	return field.Anonymous && field.Type == reflect.TypeFor[fx.In]()
}
