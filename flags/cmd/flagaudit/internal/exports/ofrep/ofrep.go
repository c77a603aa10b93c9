// Package ofrep reads the answer to a bulk evaluation in the OpenFeature Remote
// Evaluation Protocol.
//
// The answer holds no rules, only what one context got. So a flag serves one
// value only with the reason STATIC. With any other, that context stands for the
// majority, except in a SPLIT, where it was chosen by chance.
package ofrep

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Format reads OFREP's bulk answer.
var Format = exports.Format{Name: "ofrep", Recognises: recognises, Read: read}

type evaluation struct {
	Key       string          `json:"key"`
	Value     flagvalue.Value `json:"value"`
	Reason    string          `json:"reason"`
	ErrorCode string          `json:"errorCode"`
}

func recognises(doc document.Document) bool {
	var answer struct{ Flags []map[string]json.RawMessage }
	return document.Into(doc, &answer) == nil && slices.ContainsFunc(answer.Flags, func(entry map[string]json.RawMessage) bool {
		return entry["key"] != nil && (entry["reason"] != nil || entry["errorCode"] != nil || entry["value"] != nil)
	})
}

func read(docs []document.Document, _ exports.Options) (exports.Flags, error) {
	flags := exports.Flags{}
	for _, doc := range docs {
		var answer struct{ Flags []evaluation }
		if err := document.Into(doc, &answer); err != nil {
			return nil, err
		}
		if answer.Flags == nil {
			return nil, errors.New(`it has no "flags" array: save the answer to POST /ofrep/v1/evaluate/flags`)
		}
		for i, entry := range answer.Flags {
			if entry.Key == "" {
				return nil, fmt.Errorf(`entry %d of "flags" has no "key": fetch the flags again`, i+1)
			}
			if _, taken := flags[entry.Key]; taken {
				return nil, fmt.Errorf("flag %.200q appears twice: keep the answer for one context", entry.Key)
			}
			flags[entry.Key] = entry.flag()
		}
	}
	return flags, nil
}

func (e evaluation) flag() exports.Flag {
	if e.ErrorCode != "" || e.Value == nil {
		return exports.Flag{Outcome: exports.Caller()}
	}
	flag := exports.Flag{Variants: []flagvalue.Value{e.Value}}
	switch e.Reason {
	case "DISABLED":
		flag.Outcome = exports.Caller()
	case "STATIC":
		flag.Outcome = exports.One(e.Value)
	case "SPLIT":
		flag.Outcome = exports.Unknown("OFREP shows one context's side of a split")
	default:
		flag.Outcome = exports.Outcome{Serves: exports.ServesVaries, Value: e.Value}
	}
	return flag
}
