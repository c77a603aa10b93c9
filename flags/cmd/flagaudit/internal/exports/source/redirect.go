package source

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const maxRedirects = 10

// authenticator adds the credentials below [http.Client], which would copy
// a header such as X-Environment-Key to wherever a redirect points.
type authenticator struct {
	home   *url.URL
	header http.Header
	next   http.RoundTripper
}

func (a authenticator) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // it holds the last URL's query
	if stayedAt(a.home, req) {
		maps.Copy(req.Header, a.header)
	}
	return a.next.RoundTrip(req)
}

// stayedAt reports whether req and every redirect that led to it have home's origin.
func stayedAt(home *url.URL, req *http.Request) bool {
	return sameOrigin(home, req.URL) && (req.Response == nil || stayedAt(home, req.Response.Request))
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

var loginPath = regexp.MustCompile(`(?i)/(log[-_]?in|sign[-_]?in|sso|authorize)/?$`)

// A redirectError is a redirect that was not followed.
type redirectError struct{ to, objection string }

func (e *redirectError) Error() string {
	return fmt.Sprintf("the server redirected to %s, %s", e.to, e.objection)
}

func (f *fetcher) checkRedirect(req *http.Request, via []*http.Request) error {
	var objection string
	switch last := via[len(via)-1]; {
	case loginPath.MatchString(req.URL.Path):
		objection = "a login page: " + f.credentials.remedy()
	case last.URL.Scheme == "https" && req.URL.Scheme != "https":
		objection = "which is not encrypted: give the flags' final https URL"
	case req.Method != last.Method:
		objection = "in a way that drops the evaluation context: give the service's final URL"
	case len(via) > maxRedirects:
		objection = fmt.Sprintf("after %d other redirects: give the flags' final URL", maxRedirects)
	default:
		return nil
	}
	return &redirectError{to: f.show(req.URL), objection: objection}
}

// show names a URL that a server chose.
func (f *fetcher) show(u *url.URL) string { return f.credentials.mask(printable(u)) }
