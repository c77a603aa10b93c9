package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/readyfx/readyfx/internal/redact"
	"github.com/readyfx/readyfx/internal/terminal"
)

const maxShown = 300

// showURL leaves out credentials, path parameters, the query and the fragment.
func showURL(u *url.URL) string {
	path, _, _ := strings.Cut(u.EscapedPath(), ";")
	text := u.Scheme + "://" + u.Host + path
	if u.RawQuery != "" {
		text += "?..."
	}
	return showLine(text)
}

// showUntrusted is for a server's or a library's words, which may quote a URL.
// Nothing tells where its query ends, so they are cut where one begins.
func showUntrusted(text string) string {
	text = redact.Text(text)
	if i := strings.IndexAny(text, "?#"); i >= 0 {
		text = text[:i+1] + "..."
	}
	return showLine(text)
}

func showLine(text string) string {
	if len(text) > maxShown {
		text = strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	return terminal.Line(text)
}

// showStatus does not use the server's own reason phrase.
func (a answer) showStatus() string {
	if a.word != "" {
		return fmt.Sprintf("%d (%s)", a.status, a.word)
	}
	return strconv.Itoa(a.status)
}

func (a answer) showRevision() string {
	if a.revision == "" {
		return "no x-app-revision"
	}
	return `revision "` + showUntrusted(a.revision) + `"`
}

func (a answer) showRedirect() string {
	if a.status < http.StatusMultipleChoices || a.status >= http.StatusBadRequest || a.location == nil {
		return ""
	}
	return ", a redirect to " + showURL(a.location) + ": none is followed, so give a URL that answers by itself"
}
