// Package ofrep reads the answer to a bulk evaluation in the OpenFeature Remote
// Evaluation Protocol.
//
// The answer holds no rules, only what one context got. Only the reasons STATIC
// and DISABLED show that other contexts get the same. Servers report a rollout as
// TARGETING_MATCH, and its remainder as DEFAULT, so any other reason leaves the
// majority unknown.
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
	switch e.ErrorCode {
	case "":
	case "FLAG_NOT_FOUND", "TYPE_MISMATCH":
		return exports.Flag{Outcome: exports.Caller()}
	case "PARSE_ERROR", "FLAG_CONFIG":
		return exports.Flag{Outcome: exports.Caller(), Invalid: "the service answers " + e.ErrorCode + ", so calls get their default"}
	default:
		return exports.Flag{Outcome: exports.Unknown(fmt.Sprintf(
			"the service answers %.40q, which may hold for the audit's context alone (add what it lacks with --context)", e.ErrorCode))}
	}
	var flag exports.Flag
	got := "no value"
	if e.Value != nil {
		flag.Variants, got = []flagvalue.Value{e.Value}, flagvalue.Text(e.Value)
	}
	switch e.Reason {
	case "DISABLED":
		flag.Outcome = exports.Caller()
	case "STATIC":
		flag.Outcome = exports.One(e.Value)
	default:
		flag.Outcome = exports.Unknown(fmt.Sprintf(
			"one context got %.40s with the reason %.40q, and others may not (the service's own export shows the rules)", got, e.Reason))
	}
	return flag
}
