package unleash

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/audience"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// A payload is a variant's text. The zero value stands for no variant.
type payload struct {
	served bool
	text   string
}

func evaluate(features map[string]*feature) exports.Flags {
	p := parents{features, map[string]*audience.Tally[parentState]{}}
	flags := make(exports.Flags, len(features))
	for name, f := range features {
		flags[name] = f.served(p.passing(f))
	}
	return flags
}

// served returns what the provider answers to each type of call, given the
// users for whom the flag's dependencies hold.
func (f *feature) served(passing audience.Share) exports.Flag {
	routes := f.routes()
	on := passing.And(routes.Of(off).Not())
	var enabled audience.Tally[bool]
	enabled.Add(true, on)
	enabled.Add(false, on.Not())

	var payloads audience.Tally[payload]
	payloads.Add(payload{}, on.Not())
	for _, r := range routes.Results() {
		if r == off {
			continue
		}
		variants := f.Variants
		if r != onWithFlagVariants {
			variants = f.Strategies[r].Variants
		}
		for v, users := range f.context.draw(variants, passing.And(routes.Of(r))) {
			if v.Name == noVariant {
				payloads.Add(payload{}, users)
			} else {
				payloads.Add(payload{true, v.Payload.Value}, users)
			}
		}
	}

	boolean := enabled.Outcome(func(on bool) exports.Outcome { return exports.One(on) })
	if boolean.Unknown != "" && !on.MayExceedHalf() { // off wins a tie
		boolean = exports.One(false).Except(exports.One(true))
	}
	text := payloads.Outcome(asText)
	byType := map[flagvalue.Type]exports.Outcome{flagvalue.Boolean: boolean, flagvalue.String: text, flagvalue.Object: text}
	reached := slices.DeleteFunc(payloads.Results(), func(p payload) bool { return !p.served })
	addNumber := func(t flagvalue.Type, parse func(payload) exports.Outcome) {
		parses := func(p payload) bool { return parse(p).Serves != exports.ServesCaller }
		if len(reached) == 0 || slices.ContainsFunc(reached, parses) {
			byType[t] = payloads.Outcome(parse)
		}
	}
	addNumber(flagvalue.Int, asInt)
	addNumber(flagvalue.Float, asFloat)
	return exports.Flag{Outcome: boolean, ByType: byType, Invalid: f.invalid()}
}

func asText(p payload) exports.Outcome {
	if !p.served {
		return exports.Caller()
	}
	return exports.One(p.text)
}

func asInt(p payload) exports.Outcome {
	n, err := strconv.ParseInt(p.text, 10, 64)
	if err != nil {
		return exports.Caller()
	}
	return exports.One(json.Number(strconv.FormatInt(n, 10)))
}

func asFloat(p payload) exports.Outcome {
	f, err := strconv.ParseFloat(p.text, 64)
	if err != nil {
		return exports.Caller()
	}
	number, err := json.Marshal(f)
	if err != nil {
		return exports.Unknown("its payload is not a finite number")
	}
	return exports.One(json.Number(number))
}
