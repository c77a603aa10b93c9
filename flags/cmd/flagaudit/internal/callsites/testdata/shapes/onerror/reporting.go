package onerror

import (
	"errors"
	"fmt"
	"log"
)

// The code in this file only reports an error, so it has no second fallback.

type span struct {
	failures int
}

func (*span) RecordError(error) {}

func (*span) SetStatus(string) {}

func (*span) Count(...string) {}

func record(on bool, err error) {
	if err != nil {
		log.Print(err)
		return
	}
	log.Print(on)
}

func traced(s *span) bool {
	on, err := c.BooleanValue(ctx, "traced", true, ec) // want traced boolean true
	if err != nil {
		s.RecordError(err)
		s.SetStatus(err.Error())
		s.failures++
	}
	return on
}

func counted(s *span) bool {
	on, err := c.BooleanValue(ctx, "counted", true, ec) // want counted boolean true
	outcome := "ok"
	if err != nil {
		outcome = "failed"
	}
	s.Count(outcome)
	return on
}

func recorded() bool {
	on, err := c.BooleanValue(ctx, "recorded", true, ec) // want recorded boolean true
	record(on, err)
	return on
}

func detailsLogged() any {
	details, _ := c.BooleanValueDetails(ctx, "detailsLogged", true, ec) // want detailsLogged boolean true
	if details.ErrorCode != nil {
		log.Print(details.Reason, details.Value)
	}
	return details.Value
}

func reused() (err error) {
	defer func() {
		if err != nil {
			log.Print(err)
		}
	}()
	on, err := c.BooleanValue(ctx, "reused", true, ec) // want reused boolean true
	log.Print(err)
	if on {
		if _, err = fmt.Println(); err != nil {
			return err
		}
	}
	for range 2 {
		_, err = fmt.Println()
		if err != nil {
			return err
		}
	}
	return nil
}

func someLogged() bool {
	on, err := c.BooleanValue(ctx, "someLogged", true, ec) // want someLogged boolean true
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		log.Print(err)
	}
	return on
}

func successFirst() bool {
	on, err := c.BooleanValue(ctx, "successFirst", true, ec) // want successFirst boolean true
	if err == nil {
		return on
	}
	log.Print(err)
	return on
}

func explained() (bool, error) {
	on, err := c.BooleanValue(ctx, "explained", true, ec) // want explained boolean true
	if err != nil {
		err = fmt.Errorf("flag: %w", err)
	}
	return on, err
}
