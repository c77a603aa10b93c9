package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/document"
)

const maxPages = 1000

// A fetcher gets the pages of one URL.
type fetcher struct {
	endpoint
	credentials *credentials
	client      *http.Client
	timeout     time.Duration
	room        int // bytes left for further pages
}

// A page is a successful answer.
type page struct {
	url    *url.URL // after redirects
	header http.Header
	body   []byte
}

func fetch(ctx context.Context, cfg Config, transport *http.Transport) ([][]byte, error) {
	defer transport.CloseIdleConnections()
	f, err := newFetcher(cfg, transport)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.timeout, &timeoutError{f.timeout})
	defer cancel()

	var pages [][]byte
	seen := map[string]bool{}
	for next := f.url; next != nil; {
		next = f.withQuery(*next)
		switch {
		case seen[next.String()]:
			return nil, fmt.Errorf("page %d links to a page that was already read: export the flags to a file instead", len(pages))
		case len(pages) == maxPages:
			return nil, fmt.Errorf("it has over %d pages: ask for larger pages, or export the flags to a file", maxPages)
		}
		seen[next.String()] = true

		p, err := f.getWithRetries(ctx, next)
		if err == nil {
			next, err = f.nextPage(p)
		}
		if err != nil && len(pages) > 0 {
			return nil, fmt.Errorf("page %d: %w", len(pages)+1, err)
		} else if err != nil {
			return nil, err
		}
		pages = append(pages, p.body)
		f.room -= len(p.body)
	}
	return pages, nil
}

func newFetcher(cfg Config, transport http.RoundTripper) (*fetcher, error) {
	given, err := parseURL(cfg.Source)
	if err != nil {
		return nil, err
	}
	if given.Scheme != "http" && given.Scheme != "https" {
		return nil, fmt.Errorf("%s URLs are not supported: give an http or https URL or a file's path, or pipe the export to -", given.Scheme)
	}
	if cfg.Timeout < 0 {
		return nil, fmt.Errorf("the timeout %v is negative: correct --timeout", cfg.Timeout)
	}
	f := &fetcher{timeout: cmp.Or(cfg.Timeout, DefaultTimeout), room: document.MaxSize}
	if f.endpoint, err = newEndpoint(cfg, given); err != nil {
		return nil, err
	}
	if f.credentials, err = readCredentials(f.endpoint, given, cfg.Getenv); err != nil {
		return nil, err
	}
	f.client = &http.Client{
		Transport:     authenticator{home: f.url, header: f.credentials.header, next: transport},
		CheckRedirect: f.checkRedirect,
	}
	return f, nil
}
