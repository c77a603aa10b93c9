package onerror

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/open-feature/go-sdk/openfeature"
)

var (
	ctx = context.Background()
	ec  openfeature.EvaluationContext
	c   = openfeature.NewClient("")
)

func returned() bool {
	on, err := c.BooleanValue(ctx, "returned", true, ec) // want returned boolean true else false = bool true
	if err != nil {
		log.Print(err)
		return false
	}
	return on
}

func assigned() {
	size, err := c.IntValue(ctx, "assigned", 1, ec) // want assigned int 1 else 2
	if err != nil {
		size = 2
	}
	fmt.Println(size)
}

func afterSuccess() int {
	if size, err := c.IntValue(ctx, "after", 1, ec); err == nil { // want after int 1 else 3
		return int(size)
	}
	return 3
}

func copied() {
	theme := "light"
	if v, err := c.StringValue(ctx, "copied", "dark", ec); err == nil { // want copied string "dark" else "light"
		theme = v
	}
	fmt.Println(theme)
}

func eitherSide() {
	var theme string
	if v, err := c.StringValue(ctx, "either", "dark", ec); err != nil { // want either string "dark" else "plain"
		theme = "plain"
	} else {
		theme = v
	}
	fmt.Println(theme)
}

func switched() bool {
	on, err := c.BooleanValue(ctx, "switched", true, ec) // want switched boolean true else false
	switch {
	case err != nil:
		return false
	default:
		return on
	}
}

func someErrors() bool {
	on, err := c.BooleanValue(ctx, "some", true, ec) // want some boolean true else false
	if errors.Is(err, context.Canceled) {
		return false
	}
	return on
}

func conditions() bool {
	on, err := c.BooleanValue(ctx, "or", true, ec) // want or boolean true else false
	if err != nil || !on {
		log.Print("off")
	}
	on, err = c.BooleanValue(ctx, "and", true, ec) // want and boolean true else false
	return err == nil && on
}

func onlyLogged() bool {
	on, err := c.BooleanValue(ctx, "logged", true, ec) // want logged boolean true
	if err != nil {
		log.Print(err)
	}
	if !on {
		return false
	}
	return on
}

func anotherError() bool {
	on, err := c.BooleanValue(ctx, "another", true, ec) // want another boolean true
	log.Print(err)
	if _, err = fmt.Println(); err != nil {
		return false
	}
	return on
}

func negated() bool {
	on, err := c.BooleanValue(ctx, "negated", true, ec) // want negated boolean true else ?
	if err != nil {
		return false
	}
	return !on
}

func fails() error {
	on, err := c.BooleanValue(ctx, "fails", true, ec) // want fails boolean true else ?
	if err != nil {
		return err
	}
	size, err := c.IntValue(ctx, "fatal", 1, ec) // want fatal int 1 else ?
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(on, size)
	return nil
}

func named() (on bool) {
	on, err := c.BooleanValue(ctx, "named", true, ec) // want named boolean true else false
	if err != nil {
		on = false
		return
	}
	return
}

func offOnError(key string, def bool) bool {
	on, err := c.BooleanValue(ctx, key, def, ec)
	if err != nil {
		return false
	}
	return on
}

func sameOnError(key string, def int) int {
	n, err := c.IntValue(ctx, key, int64(def), ec)
	if err != nil {
		return def
	}
	return int(n)
}

func handsOn(key string) (bool, error) { return c.BooleanValue(ctx, key, true, ec) }

func zeroWithError(key string) (string, error) {
	v, err := c.StringValue(ctx, key, "a", ec)
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return v, nil
}

func fixedKey() (bool, error) {
	return c.BooleanValue(ctx, "fixed", true, ec) // want fixed boolean true else false
}

func wrapped() bool {
	offOnError("off", true)        // want off boolean true else false
	sameOnError("same", 5)         // want same int 5 = int 5
	_, _ = zeroWithError("all")    // want all string "a" else ""
	v, err := zeroWithError("own") // want own string "a" else "b"
	if err != nil {
		v = "b"
	}
	fmt.Println(v)
	if on, err := fixedKey(); err == nil && on {
		fmt.Println()
	}
	on, err := handsOn("handed") // want handed boolean true else false
	if err != nil {
		return false
	}
	return on
}

func selected(tick chan int) bool {
	select {
	case <-tick:
		on, err := c.BooleanValue(ctx, "selected", true, ec) // want selected boolean true else false
		if err != nil {
			return false
		}
		return on
	}
}
