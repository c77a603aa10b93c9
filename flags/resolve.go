package flags

import (
	"context"
	"fmt"

	"github.com/open-feature/go-sdk/openfeature"
)

// The keys in FlagMetadata.
const (
	sourceKey = "readyfx.source"
	causeKey  = "readyfx.cause"
)

// resolve applies the five rules of the package doc.
func resolve[T any](ctx context.Context, p *Provider, k *kind[T], key string, defaultValue T, attributes openfeature.FlattenedContext) openfeature.GenericResolutionDetail[T] {
	q := &request[T]{kind: k, key: key, defaultValue: defaultValue, attributes: attributes, domain: p.table.domain}
	f := p.table.find(key)
	if f != nil && f.pin.Static {
		if value, ok := q.kind.pinValue(f.pin); ok {
			return serve(p, f, q, value, fromStatic, openfeature.StaticReason, "", nil)
		}
		return serveTypeMismatch(p, f, q, "it is static")
	}

	q.context, q.anonymous = hashContext(attributes), len(attributes) == 0
	var answer openfeature.GenericResolutionDetail[T]
	if failed := ask(ctx, p.guard, f, q, &answer); failed != nil {
		return fallBack(p, f, q, failed)
	}
	count(p, f, q, fromProvider, nil)
	answer.Value = q.kind.clone(answer.Value)
	return answer
}

// fallBack applies rules 3 to 5. f is nil for a key with no pin and no last answer.
func fallBack[T any](p *Provider, f *flag, q *request[T], failed *failure) openfeature.GenericResolutionDetail[T] {
	p.connector.changes.noteFallback()
	if f == nil {
		return serveDefault(p, f, q, failed)
	}
	p.table.reportFailure(f, failed)
	if last := f.historyOf(q.kind.flagType).recall(q.context); last != nil {
		value := q.defaultValue
		if !last.callersDefault {
			value = q.kind.clone(valueOf[T](last))
		}
		return serve(p, f, q, value, fromLast, last.reason, last.variant, failed)
	}
	if !f.hasPin() {
		return serveDefault(p, f, q, failed)
	}
	if value, ok := q.kind.pinValue(f.pin); ok {
		return serve(p, f, q, value, fromPin, openfeature.DefaultReason, "", failed)
	}
	return serveTypeMismatch(p, f, q, failed.Error())
}

func serve[T any](p *Provider, f *flag, q *request[T], value T, from source, reason openfeature.Reason, variant string, cause *failure) openfeature.GenericResolutionDetail[T] {
	count(p, f, q, from, cause)
	metadata := openfeature.FlagMetadata{sourceKey: sourceNames[from]}
	if cause != nil {
		metadata[causeKey] = cause.Error()
	}
	return openfeature.GenericResolutionDetail[T]{
		Value:                    value,
		ProviderResolutionDetail: openfeature.ProviderResolutionDetail{Reason: reason, Variant: variant, FlagMetadata: metadata},
	}
}

// serveDefault returns the call site's default, with the failure as its error.
func serveDefault[T any](p *Provider, f *flag, q *request[T], failed *failure) openfeature.GenericResolutionDetail[T] {
	count(p, f, q, fromDefault, failed)
	return openfeature.GenericResolutionDetail[T]{
		Value:                    q.defaultValue,
		ProviderResolutionDetail: openfeature.ProviderResolutionDetail{Reason: openfeature.ErrorReason, ResolutionError: failed.resolutionError()},
	}
}

func serveTypeMismatch[T any](p *Provider, f *flag, q *request[T], neededBecause string) openfeature.GenericResolutionDetail[T] {
	p.table.reportTypeMismatch(f, q.kind.flagType)
	return serveDefault(p, f, q, &failure{
		code: openfeature.TypeMismatchCode,
		message: fmt.Sprintf("the pin of flag %q is not of type %v: correct the pin or the call (the pin applies because %s)",
			q.key, q.kind.flagType, neededBecause),
	})
}
