// Package redact masks secrets in text that is bound for logs, status pages and errors.
// Its functions are safe for concurrent use.
package redact

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const mask = "xxxxx"

// Text returns s with the given secrets masked, also in their URL-escaped and quoted forms, and
// with whatever looks like one: credentials in a URL, the path and query of a web URL, the value of a key such as password or
// api_key, and bearer tokens. Hosts and ordinary causes stay readable. Empty secrets are ignored.
func Text(s string, secrets ...string) string {
	// Every rule reads the original, so that one rule's mask cannot hide a secret from another.
	spans := slices.Concat(urlCredentials(s), webPaths(s), labelledValues(s))
	for _, secret := range secrets {
		spans = append(spans, occurrences(s, secret)...)
	}
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })

	var out strings.Builder
	end := 0
	for i, secret := range spans {
		if i == 0 || secret.start > end {
			out.WriteString(s[end:secret.start])
			out.WriteString(mask)
		}
		end = max(end, secret.end)
	}
	out.WriteString(s[end:])
	return out.String()
}

// Error returns an error whose message is masked as by [Text], or err itself if there is nothing
// to mask. [errors.Is] and [errors.As] see through it; what As extracts is not masked.
func Error(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	masked := Text(message, secrets...)
	if masked == message {
		return err
	}
	return &maskedError{message: masked, cause: err}
}

// maskedError has no Unwrap, because error reporters print every link of a chain.
type maskedError struct {
	message string
	cause   error
}

func (e *maskedError) Error() string        { return e.message }
func (e *maskedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *maskedError) As(target any) bool   { return errors.As(e.cause, target) }

// span is the half-open byte range of a secret.
type span struct{ start, end int }

func occurrences(s, secret string) []span {
	if secret == "" {
		return nil
	}
	quoted := strconv.Quote(secret)
	forms := []string{
		secret, quoted[1 : len(quoted)-1],
		url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String(),
	}
	var spans []span
	for _, form := range slices.Compact(forms) {
		for from := 0; ; from++ {
			i := strings.Index(s[from:], form)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, span{from, from + len(form)})
		}
	}
	return spans
}
