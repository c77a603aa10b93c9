package flags

import (
	"context"
	"maps"
	"slices"

	"github.com/open-feature/go-sdk/openfeature"
)

// evaluate calls the instance's provider on this goroutine, and turns a panic into a failure.
func evaluate[T any](ctx context.Context, inst *instance, q *request[T], answer *openfeature.GenericResolutionDetail[T]) (failed *failure) {
	defer func() {
		if r := recover(); r != nil {
			failed = generalFailure(blameProvider, "the flag provider panicked: %v", r)
		}
	}()
	if len(inst.hooks) > 0 {
		*answer, failed = evaluateWithHooks(ctx, inst, q)
		return failed
	}
	*answer = q.kind.evaluate(inst.provider, ctx, q.key, q.defaultValue, q.attributes)
	return failureOf(&answer.ProviderResolutionDetail)
}

// evaluateWithHooks runs the provider's own hooks in the SDK's order. Left to
// the SDK, a hook's error would discard the pin, and its panic reach the caller.
func evaluateWithHooks[T any](ctx context.Context, inst *instance, q *request[T]) (answer openfeature.GenericResolutionDetail[T], failed *failure) {
	var hints openfeature.HookHints
	hookCtx := hookContext(inst, q)
	details := openfeature.InterfaceEvaluationDetails{
		Value:             q.defaultValue,
		EvaluationDetails: openfeature.EvaluationDetails{FlagKey: q.key, FlagType: q.kind.flagType},
	}
	defer func() {
		if failed != nil {
			details.Reason, details.ErrorCode, details.ErrorMessage = openfeature.ErrorReason, failed.code, failed.message
			for _, hook := range slices.Backward(inst.hooks) {
				hook.Error(ctx, hookCtx, failed.resolutionError(), hints)
			}
		}
		for _, hook := range slices.Backward(inst.hooks) {
			hook.Finally(ctx, hookCtx, details, hints)
		}
	}()

	for _, hook := range inst.hooks {
		added, err := hook.Before(ctx, hookCtx, hints)
		if err != nil {
			return answer, generalFailure(blameNobody, "the flag provider's before hook: %v", err)
		}
		if added != nil {
			q.attributes = merge(q.attributes, *added)
			hookCtx = hookContext(inst, q)
		}
	}
	answer = q.kind.evaluate(inst.provider, ctx, q.key, q.defaultValue, q.attributes)
	if failed = failureOf(&answer.ProviderResolutionDetail); failed != nil {
		return answer, failed
	}
	details.Value, details.ResolutionDetail = answer.Value, answer.ResolutionDetail()
	for _, hook := range slices.Backward(inst.hooks) {
		if err := hook.After(ctx, hookCtx, details, hints); err != nil {
			return answer, generalFailure(blameNobody, "the flag provider's after hook: %v", err)
		}
	}
	return answer, nil
}

func hookContext[T any](inst *instance, q *request[T]) openfeature.HookContext {
	attributes := q.attributes
	targetingKey, ok := attributes[openfeature.TargetingKey].(string)
	if ok {
		attributes = maps.Clone(attributes)
		delete(attributes, openfeature.TargetingKey)
	}
	return openfeature.NewHookContext(q.key, q.kind.flagType, q.defaultValue, openfeature.NewClientMetadata(q.domain),
		inst.metadata, openfeature.NewEvaluationContext(targetingKey, attributes))
}

func merge(base openfeature.FlattenedContext, added openfeature.EvaluationContext) openfeature.FlattenedContext {
	merged := make(openfeature.FlattenedContext, len(base))
	maps.Copy(merged, base)
	maps.Copy(merged, added.Attributes())
	if key := added.TargetingKey(); key != "" {
		merged[openfeature.TargetingKey] = key
	}
	return merged
}
