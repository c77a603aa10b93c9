package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// nextPage returns the URL of the page after p, or nil.
func (f *fetcher) nextPage(p page) (*url.URL, error) {
	link := nextInHeader(p.header)
	if link == "" && f.service.format == launchDarklyREST.format {
		link = nextInBody(p.body)
	}
	if link == "" {
		return nil, nil
	}
	next, err := p.url.Parse(link)
	if err != nil {
		return nil, errors.New("its link to the next page is not a valid URL: export the flags to a file instead")
	}
	if !sameOrigin(p.url, next) {
		return nil, fmt.Errorf("its next page is on another host, port or scheme, at %s, and is not followed: "+
			"give the service's own URL, or correct the address that it advertises", f.show(next))
	}
	// A vendor's link starts at its own root, and lacks the prefix of a proxy in front of it.
	if f.service != webServer && f.service.path.MatchString(next.Path) &&
		strings.HasSuffix(path.Clean(p.url.Path), path.Clean(next.Path)) {
		next.Path, next.RawPath = p.url.Path, p.url.RawPath
	}
	next.User, next.Fragment = nil, ""
	f.credentials.hideURL(next)
	return next, nil
}

var (
	linkValue = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^,"])*)`)
	linkRel   = regexp.MustCompile(`;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]+))`)
)

// nextInHeader finds the target of rel=next in RFC 8288 Link headers.
func nextInHeader(header http.Header) string {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		rel := linkRel.FindStringSubmatch(strings.ToLower(link[2]))
		if rel != nil && slices.Contains(strings.Fields(rel[1]+rel[2]), "next") {
			return link[1]
		}
	}
	return ""
}

// nextInBody finds LaunchDarkly's link. A body that is not JSON has none, and its reader reports it.
func nextInBody(body []byte) string {
	var list struct {
		Links struct{ Next struct{ Href string } } `json:"_links"`
	}
	_ = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &list)
	return list.Links.Next.Href
}
