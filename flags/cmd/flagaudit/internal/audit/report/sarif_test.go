package report_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit/report"
)

// sarifObjects gives, for each kind of object that flagaudit writes, properties
// that SARIF 2.1.0 defines for it, with their kinds. The schema refuses unknown
// properties. One marked ! is required, by the standard or by code scanning.
var sarifObjects = map[string]map[string]string{
	"log":           {"$schema": "uri", "version": "!version", "runs": "![]run"},
	"run":           {"tool": "!tool", "columnKind": "columnKind", "results": "![]result"},
	"tool":          {"driver": "!toolComponent"},
	"toolComponent": {"name": "!text", "version": "text", "informationUri": "uri", "rules": "[]rule"},
	"rule": {
		"id": "!text", "shortDescription": "!message", "fullDescription": "!message", "help": "!message",
		"helpUri": "uri", "defaultConfiguration": "configuration",
	},
	"configuration": {"level": "level"},
	"result": {
		"ruleId": "!text", "ruleIndex": "index", "level": "level", "message": "!message",
		"locations": "![]location", "relatedLocations": "[]location",
	},
	"message":          {"text": "!text"},
	"location":         {"physicalLocation": "!physicalLocation"},
	"physicalLocation": {"artifactLocation": "!artifactLocation", "region": "!region"},
	"artifactLocation": {"uri": "!uriReference", "uriBaseId": "text"},
	"region":           {"startLine": "!position", "startColumn": "position"},
}

func validSARIFScalar(kind string, value any) bool {
	text, _ := value.(string)
	number, isNumber := value.(float64)
	switch kind {
	case "version":
		return text == "2.1.0"
	case "level":
		return slices.Contains([]string{"none", "note", "warning", "error"}, text)
	case "columnKind":
		return text == "utf16CodeUnits" || text == "unicodeCodePoints"
	case "index":
		return isNumber && number >= 0
	case "position":
		return isNumber && number >= 1
	case "uri", "uriReference":
		uri, err := url.Parse(text)
		return err == nil && text != "" && uri.String() == text && (uri.IsAbs() || kind == "uriReference")
	}
	return kind == "text" && text != ""
}

func checkSARIF(t *testing.T, path, kind string, value any) {
	t.Helper()
	if element, isArray := strings.CutPrefix(kind, "[]"); isArray {
		elements, ok := value.([]any)
		if !ok {
			t.Errorf("%s is %v, not an array", path, value)
		}
		for i, each := range elements {
			checkSARIF(t, path+"."+strconv.Itoa(i), element, each)
		}
		return
	}
	properties, isObject := sarifObjects[kind]
	if !isObject {
		if !validSARIFScalar(kind, value) {
			t.Errorf("%s is %#v, not a %s", path, value, kind)
		}
		return
	}
	object, ok := value.(map[string]any)
	if !ok {
		t.Errorf("%s is %v, not an object", path, value)
	}
	for name, property := range properties {
		propertyKind, required := strings.CutPrefix(property, "!")
		if member, present := object[name]; present || required {
			checkSARIF(t, path+"."+name, propertyKind, member)
		}
	}
	for name := range object {
		if properties[name] == "" {
			t.Errorf("%s has the unknown property %s", path, name)
		}
	}
}

func TestSARIFHasWhatTheStandardRequires(t *testing.T) {
	everyRule := audit.Result{Findings: slices.Clone(result.Findings)}
	for _, rule := range audit.Rules() {
		everyRule.Findings = append(everyRule.Findings, audit.Finding{
			Rule: rule, Level: rule.Level, Location: audit.Location{File: "../b c.go", Line: 1}, Message: "m", Remedy: "r",
		})
	}
	for _, given := range []audit.Result{{}, everyRule} {
		var written bytes.Buffer
		if err := report.CheckSARIF(&written, given, "v1.2.3"); err != nil {
			t.Fatal(err)
		}
		var tree any
		var log struct {
			Runs []struct {
				Tool struct {
					Driver struct{ Rules []struct{ ID string } }
				}
				Results []struct {
					RuleID    string
					RuleIndex int
				}
			}
		}
		for _, into := range []any{&tree, &log} {
			if err := json.Unmarshal(written.Bytes(), into); err != nil {
				t.Fatal(err)
			}
		}
		checkSARIF(t, "log", "log", tree)
		if len(log.Runs) != 1 || len(log.Runs[0].Results) != len(given.Findings) {
			t.Fatalf("want one run with %d results: %s", len(given.Findings), &written)
		}
		for _, found := range log.Runs[0].Results {
			if id := log.Runs[0].Tool.Driver.Rules[found.RuleIndex].ID; id != found.RuleID {
				t.Errorf("the ruleIndex of %s leads to %s", found.RuleID, id)
			}
		}
	}
}
