package flagd

import (
	"errors"
	"fmt"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports/logic"
)

// An expander replaces each $ref with its evaluator. Since evaluators can be long
// and shared by many flags, it bounds the size of all rules together.
type expander struct{ nodesLeft int }

const maxExpandedNodes = 50_000_000

var errExpansion = errors.New("its $ref rules expand beyond the limit: simplify $evaluators")

// expand leaves a $ref within an evaluator alone, as flagd does not resolve it reliably.
func (e *expander) expand(rule any, evaluators map[string]any) any {
	if e.nodesLeft < 0 {
		return nil
	}
	switch rule := rule.(type) {
	case []any:
		list := make([]any, len(rule))
		for i, element := range rule {
			list[i] = e.expand(element, evaluators)
		}
		return list
	case map[string]any:
		if name, isRef := rule["$ref"].(string); isRef && len(rule) == 1 && evaluators[name] != nil {
			e.nodesLeft -= size(evaluators[name])
			return evaluators[name]
		}
		object := make(map[string]any, len(rule))
		for key, value := range rule {
			object[key] = e.expand(value, evaluators)
		}
		return object
	}
	return rule
}

func size(rule any) int {
	nodes := 1
	_, args := logic.Parse(rule)
	for _, arg := range args {
		nodes += size(arg)
	}
	return nodes
}

// invalid says what flagd cannot evaluate in an expanded rule.
func (a *analysis) invalid(rule any) string {
	const consequence = ", so calls that reach it get their default"
	operator, args, found := logic.Find(rule, a.Lacks)
	if operator == "$ref" && len(args) == 1 {
		if name, _ := args[0].(string); a.flag.evaluators[name] != nil {
			return fmt.Sprintf("an evaluator refers to the evaluator %.60q, which flagd does not support", name) + consequence
		}
		return fmt.Sprintf("its targeting refers to the missing evaluator %.60q", fmt.Sprint(args[0])) + consequence
	}
	if found {
		return fmt.Sprintf("its targeting has the unknown operator %.60q", operator) + consequence
	}
	if _, _, found := logic.Find(rule, logic.IsBadVersionTest); found {
		return "a sem_ver needs a value, one of = != < <= > >= ^ ~, and a version, so this one always yields null"
	}
	return ""
}
