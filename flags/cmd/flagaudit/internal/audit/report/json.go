package report

import (
	"errors"
	"io"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/audit"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/callsites"
	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
	"github.com/readyfx/readyfx/flags/internal/flagvalue"
)

// Users' scripts read these shapes: fields may be added, but none changes or goes.
type (
	findingJSON struct {
		Rule  string      `json:"rule"`
		Level audit.Level `json:"level"`
		placeJSON
		Key        *string         `json:"key"`
		Type       *flagvalue.Type `json:"type"`
		Fallback   *fallbackJSON   `json:"fallback"`
		Production *outcomeJSON    `json:"production"`
		Message    string          `json:"message"`
		Remedy     string          `json:"remedy"`
		Related    []placeJSON     `json:"related"`
		Sources    []string        `json:"sources,omitempty"`
	}
	placeJSON struct {
		File string `json:"file"`
		Line int    `json:"line"`
	}
	fallbackJSON struct {
		Source audit.Origin    `json:"source"`
		Value  flagvalue.Value `json:"value"`
	}
	outcomeJSON struct {
		Serves  exports.Serves  `json:"serves"`
		Value   flagvalue.Value `json:"value"`
		Unknown string          `json:"unknown,omitempty"`
	}
	summaryJSON struct {
		Flags      int `json:"flags"`
		Changing   int `json:"changing"`
		Unresolved int `json:"unresolved"`
		Errors     int `json:"errors"`
		Warnings   int `json:"warnings"`
		Targeted   int `json:"targeted"`
		Unknown    int `json:"unknown"`
	}
	siteJSON struct {
		placeJSON
		Key        *string         `json:"key"`
		Type       *flagvalue.Type `json:"type"`
		Default    flagvalue.Value `json:"default"`
		Unresolved string          `json:"unresolved,omitempty"`
		Ignored    string          `json:"ignored,omitempty"`
		SDK        string          `json:"sdk,omitempty"`
		OnError    []onErrorJSON   `json:"on_error,omitempty"`
	}
	onErrorJSON struct {
		placeJSON
		Value      flagvalue.Value `json:"value"`
		Unresolved string          `json:"unresolved,omitempty"`
	}
)

// CheckJSON writes the findings and their counts.
func CheckJSON(w io.Writer, result audit.Result) error {
	// Findings are written one at a time, since each may repeat a large value.
	out, before := newIndenter(w), ""
	_, _ = out.Write([]byte(`{"findings":[`))
	for _, f := range result.Findings {
		finding := findingJSON{
			Rule: f.Rule.ID, Level: f.Level, placeJSON: placeJSON{f.File, f.Line},
			Key: f.Key, Type: typeOrNull(f.Type), Message: f.Message, Remedy: f.Remedy, Related: []placeJSON{}, Sources: f.Sources,
		}
		if f.Fallback != nil {
			finding.Fallback = &fallbackJSON{f.Fallback.Origin, f.Fallback.Value}
		}
		if f.Production != nil {
			finding.Production = &outcomeJSON{f.Production.Serves, f.Production.Value, f.Production.Unknown}
		}
		for _, place := range f.Related {
			finding.Related = append(finding.Related, placeJSON{place.File, place.Line})
		}
		if err := out.encode(before, finding); err != nil {
			return err
		}
		before = ","
	}
	err := out.encode(`],"summary":`, summaryJSON{
		result.Flags, result.Changing, result.Unresolved, result.Count(audit.Error), result.Count(audit.Warning), result.Targeted, result.Unknown,
	})
	if err == nil && result.Baseline != nil {
		err = out.encode(`,"baseline":`, result.Baseline)
	}
	return errors.Join(err, out.finish("}"))
}

// SitesJSON writes the call sites.
func SitesJSON(w io.Writer, sites []callsites.Site) error {
	out := make([]siteJSON, len(sites))
	for i, site := range sites {
		out[i] = siteJSON{placeJSON: placeJSON{site.File, site.Line}, Type: typeOrNull(site.Type), Unresolved: site.Unresolved, Ignored: site.Ignored}
		out[i].SDK = site.Vendor
		for _, second := range site.OnError {
			out[i].OnError = append(out[i].OnError, onErrorJSON{placeJSON{second.File, second.Line}, second.Value, second.Unresolved})
		}
		if site.KeyKnown {
			out[i].Key = &sites[i].Key
		}
		if site.DefaultKnown {
			out[i].Default = site.Default
		}
	}
	return writeJSON(w, map[string][]siteJSON{"sites": out})
}

// ValuesJSON writes what production serves.
func ValuesJSON(w io.Writer, flags exports.Flags) error {
	out := make(map[string]outcomeJSON, len(flags))
	for key, flag := range flags {
		out[key] = outcomeJSON{flag.Serves, flag.Value, flag.Unknown}
	}
	return writeJSON(w, map[string]map[string]outcomeJSON{"flags": out})
}

func typeOrNull(t flagvalue.Type) *flagvalue.Type {
	if t == "" {
		return nil
	}
	return &t
}
