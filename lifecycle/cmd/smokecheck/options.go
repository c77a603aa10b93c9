package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/readyfx/readyfx/internal/serveraddr"
)

// defaultConsecutive is enough that, behind a balancer that picks at random, one old replica
// in ten goes unseen in under 1 of 5,000 runs of six attempts.
const defaultConsecutive = 100

type options struct {
	revision              string
	attempts, consecutive int
	interval, timeout     time.Duration
	also                  []string
}

func (o *options) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.revision, "revision", "", "the `SHA` that x-app-revision must equal (required)")
	flags.IntVar(&o.attempts, "attempts", 6, "give up after `N` attempts")
	flags.DurationVar(&o.interval, "interval", 10*time.Second, "the pause after a failed attempt")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Second, "the limit for one request, from connecting to the end of the body")
	flags.IntVar(&o.consecutive, "consecutive", defaultConsecutive, "an attempt needs `N` matches in a row, to reach every replica behind the address")
	flags.StringArrayVar(&o.also, "also", nil, "a further `URL`, or a path on the same server, that must answer 200; may be repeated")
}

func (o options) validate() error {
	switch {
	// An unset variable without quotes makes the next argument the revision.
	case o.revision == "" || strings.HasPrefix(o.revision, "-") || strings.Contains(o.revision, "://"):
		return errors.New("--revision is missing or empty: give the revision that was deployed")
	case strings.ContainsFunc(o.revision, unicode.IsControl):
		return errors.New("--revision has a line break or control character, which no header can match: give one revision")
	case o.attempts < 1:
		return errors.New("--attempts must be 1 or more")
	case o.consecutive < 1:
		return errors.New("--consecutive must be 1 or more")
	case o.interval < 0:
		return errors.New("--interval must not be negative")
	case o.timeout <= 0:
		return errors.New("--timeout must be above zero")
	}
	return nil
}

// newCheck turns a command line into a check. Its errors quote no argument.
func newCheck(opts options, args []string, transport http.RoundTripper) (*check, error) {
	opts.revision = serveraddr.Trim(opts.revision)
	if err := opts.validate(); err != nil {
		return nil, err
	}
	if len(args) > 1 {
		return nil, fmt.Errorf("got %d arguments for one URL: give further URLs with --also", len(args))
	}
	if len(args) == 0 {
		return nil, errors.New("the URL is missing: give the readiness probe's, such as https://shop.example.com/readyz")
	}
	probe, err := parseURL(serveraddr.Trim(args[0]))
	if err != nil {
		return nil, fmt.Errorf("URL: %w", err)
	}
	c := &check{options: opts, transport: transport, probe: probe}
	for i, address := range opts.also {
		further, err := parseFurther(serveraddr.Trim(address), probe)
		if err != nil {
			return nil, fmt.Errorf("--also number %d: %w", i+1, err)
		}
		c.further = append(c.further, further)
	}
	return c, nil
}

// parseFurther takes a full URL, or a path that has the probe's server and credentials.
func parseFurther(address string, probe *url.URL) (*url.URL, error) {
	if !strings.HasPrefix(address, "/") {
		return parseURL(address)
	}
	origin := url.URL{Scheme: probe.Scheme, User: probe.User, Host: probe.Host}
	further, err := url.Parse(origin.String() + address)
	if err != nil { // The parser's error would quote the credentials.
		return nil, errors.New("the path is not valid in a URL: percent-encode % and control characters")
	}
	return further, nil
}

func parseURL(address string) (*url.URL, error) {
	if address == "" {
		return nil, errors.New("the address is empty: check the variable that should hold it")
	}
	return serveraddr.ParseURL(address, "http", "https")
}
