package source

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/readyfx/readyfx/internal/redact"
)

const (
	tokenVariable        = "FLAGAUDIT_TOKEN"
	ofrepHeadersVariable = "OFREP_HEADERS"
)

// credentials are what one source authenticates with, and what must not be printed.
type credentials struct {
	header   http.Header
	accepted []string // the variables that apply to the source
	sentFrom []string // where header came from
	tokens   []string // known to be secret
	private  []string // may be secret: the values of query parameters and of other headers
}

func readCredentials(e endpoint, given *url.URL, getenv func(string) string) (*credentials, error) {
	c := &credentials{header: http.Header{}}
	c.hideURL(given)
	for name, values := range given.Query() {
		if secretName.MatchString(name) {
			c.tokens = append(c.tokens, values...)
		}
	}
	variables := []string{tokenVariable}
	// A forced format does not make a URL the vendor's: it may be a copy on any web server.
	if e.service != webServer && e.service.path.MatchString(e.url.Path) {
		variables = append(variables, e.service.variables...)
	}
	c.accepted = slices.Concat(variables[1:], variables[:1])
	if e.service == ofrep {
		c.accepted = slices.Insert(c.accepted, 0, ofrepHeadersVariable)
		if err := c.addOFREPHeaders(getenv(ofrepHeadersVariable)); err != nil {
			return nil, err
		}
	}
	if given.User != nil {
		c.addUser(given.User)
		if e.service.tokenHeader == "Authorization" {
			return c, nil
		}
	}
	for _, variable := range variables {
		if token := strings.TrimSpace(getenv(variable)); token != "" {
			return c, c.addToken(e.service, variable, token)
		}
	}
	return c, nil
}

func (c *credentials) addToken(s *service, variable, token string) error {
	if strings.ContainsFunc(token, unicode.IsControl) {
		return fmt.Errorf("%s holds a line break or another control character: set it to the token alone", variable)
	}
	token = bearerPrefix.ReplaceAllString(token, "")
	c.tokens = append(c.tokens, token)
	c.sentFrom = append(c.sentFrom, variable)
	if s.bearer {
		token = "Bearer " + token
	}
	c.header.Set(s.tokenHeader, token)
	return nil
}

func (c *credentials) addUser(user *url.Userinfo) {
	password, _ := user.Password()
	basic := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
	c.tokens = append(c.tokens, basic, cmp.Or(password, user.Username())) // a user alone is a token
	c.sentFrom = append(c.sentFrom, "the URL's user and password")
	c.header.Set("Authorization", "Basic "+basic)
}

var (
	bearerPrefix = regexp.MustCompile(`(?i)^bearer +`)
	headerName   = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	secretName   = regexp.MustCompile(`(?i)(auth|authorization|token|secret|sig|signature|api.?key)$`)
)

// addOFREPHeaders reads list as OFREP specifies: percent-decoded first, then split.
func (c *credentials) addOFREPHeaders(list string) error {
	if decoded, err := url.PathUnescape(list); err == nil { // otherwise % stands for itself
		list = decoded
	}
	for i, pair := range strings.Split(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !headerName.MatchString(name) || value == "" || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Errorf("entry %d of %s is not a header: write NAME=VALUE, with commas between entries", i+1, ofrepHeadersVariable)
		}
		c.header.Add(name, value)
		c.private = append(c.private, value)
		if secretName.MatchString(name) {
			c.tokens = append(c.tokens, value[strings.LastIndex(value, " ")+1:])
		}
	}
	if len(c.header) > 0 {
		c.sentFrom = append(c.sentFrom, ofrepHeadersVariable)
	}
	return nil
}

func (c *credentials) hideURL(u *url.URL) {
	values := []string{u.User.Username()}
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		value := parameter[strings.Index(parameter, "=")+1:]
		decoded, _ := url.QueryUnescape(value)
		values = append(values, value, decoded)
	}
	// Masking the 1 of ?raw=1 would only garble addresses and status codes.
	c.private = append(c.private, slices.DeleteFunc(values, func(v string) bool { return len(v) < 4 })...)
}

// mask makes text from a server or from net/http safe to print.
func (c *credentials) mask(text string) string {
	return redact.Text(text, slices.Concat(c.tokens, c.private)...)
}

// echoedIn reports whether page repeats a token that is too long to be there by chance.
func (c *credentials) echoedIn(page []byte) bool {
	return slices.ContainsFunc(c.tokens, func(token string) bool {
		return len(token) >= 12 && bytes.Contains(page, []byte(token))
	})
}

// remedy says what to do about a refusal.
func (c *credentials) remedy() string {
	if len(c.sentFrom) == 0 {
		return "set " + strings.Join(c.accepted, " or ") + " (no token was sent)"
	}
	return "check " + strings.Join(c.sentFrom, " and ") + ", which must give read access to these flags"
}
