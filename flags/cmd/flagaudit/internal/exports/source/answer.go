package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/readyfx/readyfx/internal/errs"
)

var (
	byteOrderMark = []byte("\ufeff")
	queryInText   = regexp.MustCompile(`\?\S+`)
)

// get makes one attempt at a page.
func (f *fetcher) get(ctx context.Context, u *url.URL) (page, error) {
	req, err := http.NewRequestWithContext(ctx, f.method, u.String(), bytes.NewReader(f.body))
	if err != nil {
		return page{}, f.requestFailed(err)
	}
	req.Header = f.header.Clone()
	resp, err := f.client.Do(req)
	if err != nil {
		return page{}, f.requestFailed(err)
	}
	defer resp.Body.Close()

	if resp.StatusCode != http.StatusOK {
		return page{}, f.refused(resp)
	}
	if resp.ContentLength > int64(f.room) {
		return page{}, errTooLarge
	}
	body, err := readAtMost(resp.Body, f.room)
	switch {
	case errors.Is(err, errTooLarge):
		return page{}, err
	case err != nil:
		return page{}, &transientError{error: fmt.Errorf("the answer was cut off after %d bytes (%s)", len(body), f.credentials.mask(err.Error()))}
	}
	return page{url: resp.Request.URL, header: resp.Header, body: body}, f.checkBody(resp, body)
}

func (f *fetcher) requestFailed(err error) error {
	if refused, ok := errs.As[*redirectError](err); ok {
		return refused
	}
	if withURL, ok := errs.As[*url.Error](err); ok {
		err = withURL.Err
	}
	// net/http quotes a Location that it cannot parse.
	failure := fmt.Errorf("the request failed: %s", queryInText.ReplaceAllString(f.credentials.mask(err.Error()), "?..."))
	lookup, _ := errs.As[*net.DNSError](err)
	_, network := errs.As[*net.OpError](err)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if hungUp || network && (lookup == nil || !lookup.IsNotFound) {
		return &transientError{error: failure}
	}
	return fmt.Errorf("%w: check the URL", failure)
}

// checkBody refuses what a server sends with status 200 in place of flags.
func (f *fetcher) checkBody(resp *http.Response, body []byte) error {
	text := bytes.TrimSpace(bytes.TrimPrefix(body, byteOrderMark))
	// Content-Type alone is no proof: some servers label JSON as HTML.
	labels := strings.ToLower(resp.Header.Get("Content-Type")) + http.DetectContentType(text)
	switch {
	case len(text) == 0:
		return fmt.Errorf("%s answered with an empty body: check the URL", f.server(resp))
	case text[0] == '<' && strings.Contains(labels, "html"):
		return fmt.Errorf("%s answered with an HTML page, not flags: give the URL of the API or the raw file; if it is a login page, %s",
			f.server(resp), f.authRemedy(resp))
	case f.service == flagsmith && bytes.Contains(text, []byte(`"feature_states"`)):
		return nil // an environment document holds its own key, which the reader leaves there
	case f.credentials.echoedIn(text):
		// A reader's error, a report or the pin file could quote it.
		return fmt.Errorf("%s repeats the token in its answer, which is therefore not read: %s", f.server(resp), f.credentials.remedy())
	}
	return nil
}

// refused explains a status other than 200.
func (f *fetcher) refused(resp *http.Response) error {
	// The server's own status text could say anything.
	answered := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", f.server(resp), resp.StatusCode, http.StatusText(resp.StatusCode)))
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		// These bodies are the ones that quote a part of the token, which no mask would match.
		if kind := f.service.tokenKind; kind != "" {
			return fmt.Errorf("%s: %s; %s", answered, f.authRemedy(resp), kind)
		}
		return fmt.Errorf("%s: %s", answered, f.authRemedy(resp))
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return &transientError{error: errors.New(answered + f.explanation(resp)), wait: requestedWait(resp.Header)}
	case http.StatusRequestTimeout, http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
		return &transientError{error: errors.New(answered + f.explanation(resp))}
	}
	remedy := "check the URL"
	if f.service == webServer && strings.Trim(resp.Request.URL.Path, "/") == "" {
		remedy += ", which has no path (for an OFREP service, add --production-format ofrep)"
	}
	switch {
	case resp.StatusCode == http.StatusBadRequest && f.service == ofrep:
		remedy = "check --context"
	case resp.StatusCode == http.StatusNotFound && len(f.credentials.sentFrom) == 0:
		remedy += "; if it is private, " + f.credentials.remedy()
	}
	return fmt.Errorf("%s%s: %s", answered, f.explanation(resp), remedy)
}

// server names who answered.
func (f *fetcher) server(resp *http.Response) string {
	if resp.Request.Response == nil {
		return "the server"
	}
	return "the server redirected to " + f.show(resp.Request.URL) + ", which"
}

func (f *fetcher) authRemedy(resp *http.Response) string {
	if len(f.credentials.sentFrom) > 0 && !stayedAt(f.url, resp.Request) {
		return "credentials are not sent on to another host, port or scheme: give the final URL, or " + f.credentials.remedy()
	}
	return f.credentials.remedy()
}

// explanation returns what an error's body says, masked, shortened and quoted, or "".
func (f *fetcher) explanation(resp *http.Response) string {
	// A cut body could end in a part of a secret, which no mask matches, so only a whole one is quoted.
	body, err := readAtMost(resp.Body, 16<<10)
	if err != nil {
		return ""
	}
	text := strings.TrimSpace(string(body))
	if json.Valid(body) {
		var fields struct{ ErrorDetails, Message, Detail, Error, ErrorCode string }
		_ = json.Unmarshal(body, &fields) // a field of another type stays empty
		text = cmp.Or(fields.ErrorDetails, fields.Message, fields.Detail, fields.Error, fields.ErrorCode)
	}
	if text == "" || strings.ContainsAny(text[:1], "<{[") {
		return ""
	}
	return fmt.Sprintf(" (%.200q)", f.credentials.mask(text))
}
