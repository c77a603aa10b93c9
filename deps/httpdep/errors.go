package httpdep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/readyfx/readyfx/deps/internal/driverkit"
	"github.com/readyfx/readyfx/deps/internal/driverkit/diagnose"
	"github.com/readyfx/readyfx/internal/errs"
)

// minSecret keeps a value such as the 1 of ?full=1 from being masked in every address.
const minSecret = 6

// sick reports whether a status is about the server's state, whatever the request.
func sick(code int) bool { return code >= 500 || code == http.StatusTooManyRequests }

// statusOf returns the status in err, or 0.
func statusOf(err error) int {
	if answer, ok := errs.As[*StatusError](err); ok {
		return answer.StatusCode
	}
	return 0
}

// healthyAnswer reports whether err is a status that is about the request.
func healthyAnswer(err error) bool {
	code := statusOf(err)
	return code != 0 && !sick(code)
}

// benign accepts all but a sick status and the faults of the transport, so also the application's own errors.
func benign(err error) bool {
	if code := statusOf(err); code != 0 {
		return !sick(code)
	}
	if sendersFault(err) {
		return true
	}
	if sending, ok := errs.As[*url.Error](err); ok {
		return sending.Op == "parse"
	}
	// What is left may have come from reading a body. HTTP/2's errors have no exported type.
	_, network := errs.As[*net.OpError](err)
	return !network && !driverkit.IsTimeout(err) && !errors.Is(err, io.ErrUnexpectedEOF) &&
		!strings.Contains(err.Error(), "http2: ") && !strings.Contains(err.Error(), "stream error: stream ID")
}

// denies reports whether a status turns a request down for its credentials.
func denies(code int) bool { return code == http.StatusUnauthorized || code == http.StatusForbidden }

// remedy says what to change, if a check's error is one that waiting cannot repair.
func remedy(err error) string {
	switch {
	case denies(statusOf(err)):
		return diagnose.FixCredentials
	case sendersFault(err):
		return "check the headers that the transport adds: a secret file may end in a newline"
	case errors.Is(err, http.ErrSchemeMismatch), diagnose.SpeaksPlaintext(err):
		return diagnose.FixPlaintext("use http://")
	}
	return diagnose.TLSRemedy(err)
}

// describe words a check's error.
func (e endpoint) describe(err error) error {
	if quoting, ok := errs.As[*url.Error](err); ok {
		err = quoting.Err
	}
	if healthyAnswer(err) && !denies(statusOf(err)) {
		// A gateway may answer so while the service is away, so this is not Misconfigured.
		err = fmt.Errorf("%w (the check URL must answer 2xx, without a redirect)", err)
	}
	return diagnose.Check(serverOf(e.url), err, remedy, secretsOf(e.url)...)
}

// serverOf leaves out the path too, where webhooks keep their secret.
func serverOf(u *url.URL) string { return u.Scheme + "://" + net.JoinHostPort(u.Hostname(), portOf(u)) }

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

func secretsOf(u *url.URL) []string {
	password, _ := u.User.Password()
	secrets := []string{password}
	if u.RawQuery != "" {
		secrets = append(secrets, "?"+u.RawQuery)
	}
	for _, values := range u.Query() {
		for _, value := range values {
			if len(value) >= minSecret {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}
