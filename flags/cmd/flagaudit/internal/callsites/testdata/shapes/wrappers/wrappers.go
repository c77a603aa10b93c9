package wrappers

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

type toggle string

const fast toggle = "fast"

func on(t toggle) bool { return c.Boolean(ctx, string(t), false, ec) }

func limit(key string, def int) int { return int(c.Int(ctx, key, int64(def), ec)) }

func deep(def int, key string) int { return limit("deep."+key, def) }

func tail(key string, def bool, opts ...openfeature.Option) { c.Boolean(ctx, key, def, ec, opts...) }

func uncalled(key string) { deep(1, key) }

func pageSize(def int) int {
	return limit("page", def) // want page int 10 | page int 20
}

func unusedPageSize(def int) int { return pageSize(def) }

func Exported(def bool) {
	c.Boolean(ctx, "exported", def, ec) // want exported boolean ? ~ no call gives it a value
}

func retry(key string, tries int) bool {
	if tries > 0 {
		return again(key, tries-1)
	}
	return c.Boolean(ctx, key, true, ec)
}

func again(key string, tries int) bool { return retry(key, tries) }

func growing(key string) {
	c.Boolean(ctx, key, true, ec)
	if len(key) < 9 {
		parent(key)
	}
}

func parent(key string) {
	growing(key + "x") // want ? boolean true ~ recursion
}

func cleaned(key string) bool { return on(toggle(regexp.QuoteMeta(key))) }

func reassigned(key string) bool {
	key = strings.Trim(key, "/")
	return on(toggle(key))
}

var table = map[string]bool{"listed": true}

func fromTable(key string) bool { return c.Boolean(ctx, key, table[key], ec) }

func pair() (string, int) { return "pair", 2 }

func plain() {
	on(fast)                     // want fast boolean false
	limit("limit", 5)            // want limit int 5
	deep(6, "limit")             // want deep.limit int 6
	tail("tail", true, nil, nil) // want tail boolean true
	pageSize(10)
	pageSize(20)
	pageSize(20)
	retry("retry", 2)     // want retry boolean true
	cleaned("a.b")        // want ? boolean false ~ regexp.QuoteMeta(key)
	reassigned("/a")      // want ? boolean false ~ key is assigned more than once
	fromTable("listed")   // want listed boolean true
	fromTable("unlisted") // want unlisted boolean false
	limit(pair())         // want pair int 2
}

func logged[T any](evaluate func() T) T { return evaluate() }

func captured(key, def string) string {
	return logged(func() string { return c.String(ctx, key, def, ec) })
}

func number[K ~string, N ~int | ~int32](key K, def N) N {
	return N(c.Int(ctx, string(key), int64(def), ec))
}

type method[T any] func(context.Context, string, T, openfeature.EvaluationContext, ...openfeature.Option) T

func with[T any](evaluate method[T], key string, def T) T { return evaluate(ctx, key, def, ec) }

func flagFor(key string, def bool) func() bool {
	return func() bool { return c.Boolean(ctx, key, def, ec) }
}

func defaulting(def bool) func(string) bool {
	return func(key string) bool { return c.Boolean(ctx, key, def, ec) }
}

func higherOrder() {
	captured("captured", "x")          // want captured string "x"
	number(fast, int32(7))             // want fast int 7
	number[string, int]("explicit", 8) // want explicit int 8
	with(c.Boolean, "with", true)      // want with boolean true
	with(c.String, "with", "s")        // want with string "s"
	flagFor("factory", true)           // want factory boolean true
	yes, no := defaulting(true), defaulting(false)
	yes("yes") // want yes boolean true
	no("no")   // want no boolean false
	local := func(key string) { limit(key, 9) }
	local("closure") // want closure int 9
}

func get(key string, def any) any {
	switch d := def.(type) {
	case bool:
		return c.Boolean(ctx, key, d, ec)
	case int:
		return c.Int(ctx, key, int64(d), ec)
	}
	if s, ok := def.(string); ok {
		return c.String(ctx, key, s, ec)
	}
	return c.Object(ctx, key, def, ec)
}

func typed[T any](key string, def T) {
	switch any(def).(type) {
	case float64:
		c.Float(ctx, key, any(def).(float64), ec)
	default:
		c.Object(ctx, key, def, ec)
	}
}

func byKind(kind int, key string) {
	switch kind {
	case 1:
		c.Boolean(ctx, key, false, ec)
	default:
		c.String(ctx, key, "", ec)
	}
}

func switches() {
	get("get", true)           // want get boolean true
	get("get", 3)              // want get int 3
	get("get", os.Getenv("X")) // want get string ?
	get("get", []int{1})       // want get object [1]
	get("get", nil)            // want get object null
	get("get", ctx.Value(1))   // want get ? ? ~ type is chosen at run time
	typed("typed", 0.5)        // want typed float 0.5
	typed("typed", []bool{})   // want typed object []
	byKind(1, "kind")          // want kind boolean false
	byKind(2, "kind")          // want kind string ""
}

var helpers = map[string]any{
	"on": on, // want ? boolean false ~ on is used as a value
}

type request struct{ Key string }

func Serve(r *request) {
	limit(r.Key, 1) // want ? int 1 ~ input of Serve
}

func handle(_ http.ResponseWriter, r *http.Request) {
	on(toggle(r.URL.Query().Get("flag"))) // want ? boolean false ~ r.URL.Query().Get("flag")
	on(toggle(r.Host))                    // want ? boolean false
}

type gate struct{ key string }

func (g gate) ServeHTTP(http.ResponseWriter, *http.Request) {
	limit(g.key, 1) // want ? int 1 ~ by a library
}

func routes() {
	http.HandleFunc("/", handle)
	http.Handle("/a", gate{"a"})
	http.Handle("/b", gate{"b"})
}

var catalogue = []struct {
	key string
	def int
}{{"first", 1}, {"second", 2}}

func anyOn(keys ...string) {
	for _, key := range keys {
		limit(key, 0)
	}
}

func loops() {
	for _, entry := range catalogue {
		limit(entry.key, entry.def) // want first int 1 = int 1 | second int 2 = int 2
	}
	for key, def := range map[string]int{"x": 1, "y": 2} {
		limit(key, def) // want x int 1 | y int 2
	}
	anyOn(os.Args...) // want ? int 0 ~ ranges over keys
	strings.Map(func(r rune) rune {
		limit(string(r), 3) // want ? int 3
		return r
	}, "ab")
}

type Flag[T any] struct {
	Key     string
	Default T
}

func Define[T any](key string, def T) Flag[T] { return Flag[T]{Key: key, Default: def} }

func (f Flag[T]) Get() {
	var zero T
	switch any(zero).(type) {
	case bool:
		c.Boolean(ctx, f.Key, any(f.Default).(bool), ec)
	case string:
		def, _ := any(f.Default).(string)
		c.String(ctx, f.Key, def, ec)
	default:
		c.Object(ctx, f.Key, f.Default, ec)
	}
}

var (
	onFlag   = Define("generic-on", true)
	textFlag = Flag[string]{"generic-text", "t"}
	listFlag = Define("generic-list", []int{1})
)

func genericFlags() {
	onFlag.Get()   // want generic-on boolean true
	textFlag.Get() // want generic-text string "t"
	listFlag.Get() // want generic-list object [1]
}

func walker() {
	var walk func(key string, depth int)
	walk = func(key string, depth int) {
		if depth > 0 {
			walk(key, depth-1)
		}
		limit(key, 4)
	}
	walk("walked", 2) // want walked int 4
}

func flipping(def bool) {
	c.Boolean(ctx, "flipping", def, ec) // want flipping boolean ? ~ recursion | flipping boolean false | flipping boolean true
	if def {
		flipping(!def)
	}
}

var _ = func() { flipping(true) }
