package flags

import (
	"fmt"
	"time"

	"github.com/open-feature/go-sdk/openfeature"

	"github.com/readyfx/readyfx/internal/redact"
)

// blame says what a failure tells about the flag service.
type blame int

const (
	blameNobody   blame = iota // The provider was not asked or has no flags, a hook failed, or the caller ran out of time.
	blameFlag                  // A healthy provider rejected this flag or context.
	blameUnclear               // The cause may be an outage, or one bad rule or attribute.
	blameProvider              // The provider hung, panicked or said that it cannot serve.
)

// A failure is why there is no live answer. Its message holds no secret.
type failure struct {
	code    openfeature.ErrorCode
	message string
	blame   blame
}

func (f *failure) Error() string { return string(f.code) + ": " + f.message }

// failureOf classifies an answer from the provider. It is nil for a success.
func failureOf(answer *openfeature.ProviderResolutionDetail) *failure {
	if answer.Error() == nil {
		return nil
	}
	detail := answer.ResolutionDetail()
	f := &failure{code: detail.ErrorCode, message: redact.Text(detail.ErrorMessage), blame: blameFlag}
	switch f.code {
	case openfeature.ProviderNotReadyCode, openfeature.ProviderFatalCode:
		f.blame = blameProvider
	case openfeature.GeneralCode, openfeature.ParseErrorCode:
		f.blame = blameUnclear
	}
	return f
}

func generalFailure(b blame, format string, args ...any) *failure {
	return &failure{code: openfeature.GeneralCode, message: redact.Text(fmt.Sprintf(format, args...)), blame: b}
}

func timedOut(after time.Duration) *failure {
	return generalFailure(blameProvider, "the flag provider timed out after %v", after)
}

func notAsked(why string) *failure {
	return &failure{code: openfeature.ProviderNotReadyCode, message: why}
}

func (f *failure) resolutionError() openfeature.ResolutionError {
	switch f.code {
	case openfeature.ProviderNotReadyCode:
		return openfeature.NewProviderNotReadyResolutionError(f.message)
	case openfeature.ProviderFatalCode:
		return openfeature.NewProviderFatalResolutionError(f.message)
	case openfeature.FlagNotFoundCode:
		return openfeature.NewFlagNotFoundResolutionError(f.message)
	case openfeature.ParseErrorCode:
		return openfeature.NewParseErrorResolutionError(f.message)
	case openfeature.TypeMismatchCode:
		return openfeature.NewTypeMismatchResolutionError(f.message)
	case openfeature.TargetingKeyMissingCode:
		return openfeature.NewTargetingKeyMissingResolutionError(f.message)
	case openfeature.InvalidContextCode:
		return openfeature.NewInvalidContextResolutionError(f.message)
	}
	return openfeature.NewGeneralResolutionError(f.message)
}
