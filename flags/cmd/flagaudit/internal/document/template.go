package document

import (
	"bytes"
	"errors"
	"regexp"
)

var (
	// helmAction goes by Helm's own names, since a flag's value may hold braces.
	helmAction = regexp.MustCompile(`^\{\{(?:[^{}]*[\s(|$-])?(?:\.(?:Values|Release|Chart|Capabilities|Files|Template)\b|(?:include|tpl|toYaml)\s+\\?["$.(])[^{}]*\}\}`)
	// inComment matches the text before something that is commented out.
	inComment = regexp.MustCompile(`(?:^|\n)(?:[ \t]*#[^\n]*|[^\n]*[ \t]#[^\n"']*)$`)

	errHelm = errors.New(`it is an unrendered Helm template: pass the output of helm template, or of kubectl get; ` +
		`if a flag's value does hold this text, write its first { as \u007b, in double quotes`)
)

// findHelmAction returns the offset of the first of Helm's actions in text, or -1.
// Helm replaces them before anything is parsed, in quotes too.
func findHelmAction(text []byte) int {
	// What a cluster returns has been rendered, and its ConfigMaps may hold other programs' templates.
	if bytes.Contains(text, []byte("resourceVersion")) {
		return -1
	}
	const reach = 300 // bytes
	for at := 0; ; at++ {
		next := bytes.Index(text[at:], []byte("{{"))
		if next < 0 {
			return -1
		}
		at += next
		if helmAction.Match(text[at:min(at+reach, len(text))]) && !inComment.Match(text[max(0, at-reach):at]) {
			return at
		}
	}
}
