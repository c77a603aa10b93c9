package admin

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/readyfx/readyfx/internal/status"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"style":  func() template.CSS { return template.CSS(pageCSS) },
	"script": func() template.JS { return template.JS(pageJS) },
	"brief":  brief,
	"text":   readable,
	"mark":   markOf,
	"calls":  callsOf,
}).Parse(pageHTML))

// pagePolicy lets the page run its own script and style, and fetch itself.
var pagePolicy = fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; img-src data:; "+
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'", hashSource(pageJS), hashSource(pageCSS))

func hashSource(inline string) string {
	// A browser hashes the text after it has turned CRLF into LF.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(inline, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func servePage(w http.ResponseWriter, s status.Snapshot) {
	var body bytes.Buffer
	if err := pageTemplate.Execute(&body, viewOf(s)); err != nil {
		http.Error(w, "cannot draw the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pagePolicy)
	_, _ = body.WriteTo(w) // It fails only if the reader has gone.
}

// maxText is how many characters of a name or an error the page shows.
const maxText = 500

// readable cuts a long text short. It does no escaping, which is the template's job.
func readable(text string) string {
	shown := fmt.Sprintf("%.*s", maxText, text)
	if len(shown) < len(text) {
		shown += "… (the rest is in /status)"
	}
	return strings.ToValidUTF8(shown, "\uFFFD")
}
