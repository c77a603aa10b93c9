package onerror

import (
	"errors"
	"fmt"
	"log"
	"sync"
)

// The code in this file acts on an error in ways that are not followed, so none of it is clean.

type settings struct {
	on  bool
	err error
}

func serve(bool) {}

func choose(first bool, a, b bool) bool {
	if first {
		return a
	}
	return b
}

func (s *settings) apply(on bool, err error) {
	if err != nil {
		return
	}
	s.on = on
}

func deferred() (on bool, err error) {
	defer func() {
		if err != nil {
			on = false
		}
	}()
	on, err = c.BooleanValue(ctx, "deferred", true, ec) // want deferred boolean true else ?
	return
}

func deferredAtOnce() (on bool, err error) {
	defer func() {
		if err != nil {
			on = false
		}
	}()
	return c.BooleanValue(ctx, "atOnce", true, ec) // want atOnce boolean true else ?
}

func retried() bool {
	var on bool
	var err error
	for range 3 {
		on, err = c.BooleanValue(ctx, "retried", true, ec) // want retried boolean true else ?
	}
	if err != nil {
		return false
	}
	return on
}

func retriedUntilSuccess() bool {
	for range 3 {
		on, err := c.BooleanValue(ctx, "until", true, ec) // want until boolean true else ?
		if err == nil {
			return on
		}
	}
	return false
}

func joined(other error) bool {
	on, err := c.BooleanValue(ctx, "joined", true, ec) // want joined boolean true else ?
	if all := errors.Join(err, other); all != nil {
		return false
	}
	return on
}

func rewrapped() bool {
	on, err := c.BooleanValue(ctx, "rewrapped", true, ec) // want rewrapped boolean true else false
	err = errors.Join(err)
	if err != nil {
		return false
	}
	return on
}

func byDetails() any {
	details, _ := c.BooleanValueDetails(ctx, "details", true, ec) // want details boolean true else ?
	if details.ErrorCode != nil {
		return false
	}
	return details.Value
}

func copiedFirst() {
	on, err := c.BooleanValue(ctx, "copy", true, ec) // want copy boolean true else ?
	enabled := on
	if err != nil {
		enabled = false
	}
	serve(enabled)
}

func inMap(flags map[string]bool) {
	var err error
	flags["a"], err = c.BooleanValue(ctx, "map", true, ec) // want map boolean true else ?
	if err != nil {
		flags["a"] = false
	}
}

func (s *settings) load() {
	s.on, s.err = c.BooleanValue(ctx, "field", true, ec) // want field boolean true else ?
}

func (s *settings) enabled() bool {
	return s.err == nil && s.on
}

func noted() bool {
	on, err := c.BooleanValue(ctx, "noted", true, ec) // want noted boolean true else ?
	failed := false
	if err != nil {
		failed = true
	}
	return on && !failed
}

func chosen() {
	on, err := c.BooleanValue(ctx, "chosen", true, ec) // want chosen boolean true else ?
	serve(choose(err == nil, on, false))
}

func sent(results chan settings) {
	on, err := c.BooleanValue(ctx, "sent", true, ec) // want sent boolean true else ?
	results <- settings{on, err}
}

func zeroResult() (enabled bool) {
	on, err := c.BooleanValue(ctx, "zero", true, ec) // want zero boolean true else ?
	if err != nil {
		return
	}
	return on
}

func setAgain() {
	on, err := c.BooleanValue(ctx, "again", true, ec) // want again boolean true else ?
	serve(on)
	if err != nil {
		serve(false)
	}
}

func besideAnotherError(more bool) bool {
	on, err := c.BooleanValue(ctx, "beside", true, ec) // want beside boolean true else false
	if more {
		if err != nil {
			return false
		}
		_, err = fmt.Println()
	}
	return on
}

func inStruct() (*settings, error) {
	on, err := c.BooleanValue(ctx, "struct", true, ec) // want struct boolean true else ?
	return &settings{on: on}, err
}

func (s *settings) onlyError() (err error) {
	s.on, err = c.BooleanValue(ctx, "onlyError", true, ec) // want onlyError boolean true else ?
	return
}

func commaOK() (bool, bool) {
	on, err := c.BooleanValue(ctx, "commaOK", true, ec) // want commaOK boolean true else ?
	if err != nil {
		return on, false
	}
	return on, true
}

func byMode(mode int) bool {
	on, err := c.BooleanValue(ctx, "mode", true, ec) // want mode boolean true else ?
	if err != nil {
		switch mode {
		case 1:
			return false
		}
	}
	return on
}

func applied(s *settings) {
	on, err := c.BooleanValue(ctx, "applied", true, ec) // want applied boolean true else ?
	s.apply(on, err)
}

func skippedButLogged() {
	on, err := c.BooleanValue(ctx, "skipped", true, ec) // want skipped boolean true else ?
	if err == nil {
		serve(on)
	}
	log.Print(on)
}

func someSkipped() {
	on, err := c.BooleanValue(ctx, "someSkipped", true, ec) // want someSkipped boolean true else ?
	if errors.Is(err, errors.ErrUnsupported) {
		log.Print(err)
	} else if on {
		fmt.Println()
	}
}

var once = sync.OnceValues(func() (bool, error) {
	return c.BooleanValue(ctx, "once", true, ec) // want once boolean true else ?
})

// These stand for libraries, of which only the names are known.
var library interface {
	Fatal() interface{ Send(error) }
	Fatalw(string, ...any)
	Must(bool, error, ...string) bool
	CheckErr(error)
}

func die(message string) { log.Fatal(message) }

func givesUp() {
	on, err := c.BooleanValue(ctx, "chained", true, ec) // want chained boolean true else ?
	if err != nil {
		library.Fatal().Send(err)
	}
	on, err = c.BooleanValue(ctx, "sugared", true, ec) // want sugared boolean true else ?
	if err != nil {
		library.Fatalw("no flag", "error", err)
	}
	on, err = c.BooleanValue(ctx, "dies", true, ec) // want dies boolean true else ?
	if err != nil {
		die("no flag: " + err.Error())
	}
	on, err = c.BooleanValue(ctx, "checkErr", true, ec) // want checkErr boolean true else ?
	library.CheckErr(err)
	log.Print(on, library.Must(c.BooleanValue(ctx, "must", true, ec))) // want must boolean true else ?
}
