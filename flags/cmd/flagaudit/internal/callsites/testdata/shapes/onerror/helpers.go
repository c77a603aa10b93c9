package onerror

import (
	"fmt"
	"log"
)

func orOff(on bool, err error) bool {
	if err != nil {
		return false
	}
	return on
}

func logged[T any](v T, err error) T {
	if err != nil {
		log.Print(err)
	}
	return v
}

func or(on bool, err error, other bool) bool {
	if err != nil {
		return other
	}
	return on
}

func endless(on bool, err error) bool { return endless(on, err) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func helped() {
	_ = orOff(c.BooleanValue(ctx, "spread", true, ec))    // want spread boolean true else false
	_ = logged(c.BooleanValue(ctx, "harmless", true, ec)) // want harmless boolean true
	_ = endless(c.BooleanValue(ctx, "endless", true, ec)) // want endless boolean true else ?
	log.Print(c.BooleanValue(ctx, "printed", true, ec))   // want printed boolean true
}

func passed() bool {
	on, err := c.BooleanValue(ctx, "passed", true, ec) // want passed boolean true else false
	return orOff(on, err)
}

func passedWithOther() bool {
	on, err := c.BooleanValue(ctx, "other", true, ec) // want other boolean true else ?
	return or(on, err, false)
}

func checked() bool {
	on, err := c.BooleanValue(ctx, "checked", true, ec) // want checked boolean true else ?
	check(err)
	return on
}

func remembered() bool {
	on, err := c.BooleanValue(ctx, "remembered", true, ec) // want remembered boolean true else ?
	ok := err == nil
	return ok && on
}

func tagged() bool {
	on, err := c.BooleanValue(ctx, "tagged", true, ec) // want tagged boolean true else ?
	switch err {
	case nil:
		return on
	default:
		return false
	}
}

func nested() bool {
	on, err := c.BooleanValue(ctx, "nested", true, ec) // want nested boolean true else false
	if on {
		if err != nil {
			return false
		}
	}
	return on
}

func reported() bool {
	on, err := c.BooleanValue(ctx, "reported", true, ec) // want reported boolean true
	log.Print(on, err, err != nil)
	defer func() {
		if err == nil {
			return
		}
		log.Print(err)
	}()
	return on
}

func described() string {
	theme, err := c.StringValue(ctx, "described", "dark", ec) // want described string "dark"
	log.Print(fmt.Sprintf("%s: %v", theme, err))
	return theme
}
