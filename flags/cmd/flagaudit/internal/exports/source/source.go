// Package source gets the bytes of a flag export from a file, standard input or a URL.
// It does not decode them. Its functions are safe for concurrent use.
package source

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/readyfx/readyfx/internal/redact"
)

// DefaultTimeout is the default of [Config.Timeout].
const DefaultTimeout = 30 * time.Second

// Config says what to load. Only Source is required.
type Config struct {
	// Source is a file's path, "-" for standard input, or an http or https URL.
	Source string
	// Format is the name of the forced format, or "" to tell the service from the URL's path.
	Format string
	// Environment is the LaunchDarkly environment to ask the REST API for.
	Environment string
	// Context is the OFREP evaluation context. Its targetingKey defaults to "flagaudit".
	Context map[string]any
	// Timeout bounds the whole fetch of a URL, with its pages and retries.
	Timeout time.Duration
	// Stdin defaults to [os.Stdin].
	Stdin io.Reader
	// Getenv supplies credentials. It defaults to [os.Getenv].
	Getenv func(string) string
	// UserAgent defaults to "flagaudit".
	UserAgent string
}

// Load returns every page of the source, in order, or none. A file has one page.
// An error holds no credential. The caller names the source in it, with [Name].
func Load(ctx context.Context, cfg Config) (pages [][]byte, err error) {
	if cfg.Stdin == nil {
		cfg.Stdin = os.Stdin
	}
	if cfg.Getenv == nil {
		cfg.Getenv = os.Getenv
	}
	var page []byte
	switch {
	case cfg.Source == "":
		return nil, errors.New("no source: give --production a file, a URL, or - for standard input")
	case IsURL(cfg.Source):
		pages, err = fetch(ctx, cfg, &http.Transport{Proxy: http.ProxyFromEnvironment})
	case cfg.Source == "-":
		page, err = untilDone(ctx, func() ([]byte, error) { return readAll(cfg.Stdin) })
		pages = [][]byte{page}
	default:
		page, err = untilDone(ctx, func() ([]byte, error) { return readFile(cfg.Source) })
		pages = [][]byte{page}
	}
	if err != nil {
		return nil, err
	}
	return pages, nil
}

// SendsContext reports whether [Load] has the service evaluate the flags for cfg.Context.
func SendsContext(cfg Config) bool {
	u, err := parseURL(cfg.Source)
	return IsURL(cfg.Source) && err == nil && detect(cfg.Format, u.Path) == ofrep
}

// Name returns src as it is safe to print: a URL loses its credentials, query and fragment.
func Name(src string) string {
	if src == "-" {
		return "standard input"
	}
	if !IsURL(src) {
		return redact.Text(src) // it may be a URL that lacks its scheme
	}
	u, err := parseURL(src)
	if err != nil {
		// Nothing tells which part of a malformed URL is the secret.
		return strings.TrimSpace(scheme.FindString(src)) + "..."
	}
	return printable(u)
}

// A scheme has two letters at least, to set it apart from a Windows drive.
var scheme = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.-]+://`)

// IsURL reports whether src is fetched, and not read from a file or standard input.
func IsURL(src string) bool { return scheme.MatchString(src) }

// parseURL does not wrap net/url's error, which repeats the URL.
func parseURL(src string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(src))
	if err != nil || u.Hostname() == "" && u.Scheme != "file" {
		return nil, errors.New("it is not a valid URL: check the host and port, and percent-encode any password")
	}
	return u, nil
}

func printable(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}
