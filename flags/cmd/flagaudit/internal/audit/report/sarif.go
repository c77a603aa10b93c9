package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	guide       = "https://github.com/readyfx/readyfx/blob/main/docs/audit.md"
)

type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name           string      `json:"name"`
		Version        string      `json:"version"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		HelpURI          string    `json:"helpUri"`
		Configuration    struct {
			Level audit.Level `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     audit.Level     `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI  string `json:"uri"`
				Base string `json:"uriBaseId,omitempty"`
			} `json:"artifactLocation"`
			Region struct {
				Line   int `json:"startLine"`
				Column int `json:"startColumn,omitempty"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// CheckSARIF writes the findings as SARIF 2.1.0. version is flagaudit's own.
func CheckSARIF(w io.Writer, result audit.Result, version string) error {
	run := sarifRun{ColumnKind: "utf16CodeUnits", Results: make([]sarifResult, 0, len(result.Findings))}
	run.Tool.Driver = sarifDriver{Name: "flagaudit", Version: version, InformationURI: guide}
	rules := audit.Rules()
	for _, rule := range rules {
		summary := sarifText{rule.Summary}
		described := sarifRule{ID: rule.ID, ShortDescription: summary, FullDescription: summary, Help: summary, HelpURI: guide + "#findings"}
		described.Configuration.Level = rule.Level
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, described)
	}
	for _, f := range result.Findings {
		found := sarifResult{
			RuleID: f.Rule.ID, RuleIndex: slices.Index(rules, f.Rule), Level: f.Level,
			Message:   sarifText{escapeMessage(f.Message + ". Remedy: " + f.Remedy + ".")},
			Locations: []sarifLocation{sarifLocate(f.Location)},
		}
		for _, place := range f.Related {
			found.Related = append(found.Related, sarifLocate(place))
		}
		run.Results = append(run.Results, found)
	}
	return writeJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

var (
	braces   = strings.NewReplacer("{", "{{", "}", "}}")
	brackets = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)
)

// escapeMessage keeps a viewer from reading a flag's value as a placeholder, {0}, or
// as a link, [text](target).
func escapeMessage(message string) string {
	if strings.Contains(message, "](") {
		message = brackets.Replace(message)
	}
	return braces.Replace(message)
}

func sarifLocate(place audit.Location) sarifLocation {
	var location sarifLocation
	uri := url.URL{Path: place.File}
	if filepath.IsAbs(place.File) { // on another drive than the working directory
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(place.File, "/")}
	} else {
		location.Physical.Artifact.Base = "%SRCROOT%"
	}
	location.Physical.Artifact.URI = uri.String()
	location.Physical.Region.Line, location.Physical.Region.Column = place.Line, place.Column
	return location
}
