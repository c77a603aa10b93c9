package audience

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/readyfx/readyfx/flags/cmd/flagaudit/internal/exports"
)

// An export does not say how an attribute's values are spread among the users.
// These lists hold what is taken for known. Everything else may match everybody.
var (
	// identityWords make up the names of attributes that tell one user or customer from the next.
	identityWords = strings.Fields(`
		account accountid address company customer customerid device email entity id identifier identity ip key login mail
		member name org organisation organization orgid phone remote session sessionid targeting targetingkey team teamid
		tenant tenantid uid user userid username uuid workspace`)
	// kindWords are the identityWords that, as a whole name, as often hold a kind, such as a device's "mobile".
	kindWords = strings.Fields(`device entity member phone remote session`)
	// groupWords make up, with identityWords, the names of attributes that sort users into groups.
	groupWords = strings.Fields(`cohort group groups has in is level membership plan role roles segment subscription tier type`)
	// minorityWords name groups that few users belong to.
	minorityWords = strings.Fields(`
		admin administrator admins alpha beta canary developer developers dogfood employee employees enterprise
		insider insiders internal premium qa staff superuser test tester testers vip`)
	// sharedIdentities are what programs put in the place of an identity that they lack, and the usual kinds of account.
	sharedIdentities = append(strings.Fields(`
		* - 0 00000000-0000-0000-0000-000000000000 127.0.0.1 ::1 all anon anonymous authenticated default everyone global
		guest n/a nil none null public system undefined unknown active basic business free new paid personal regular standard`), "")
	ordinaryUsers = []string{"jo.doe@gmail.com", "x@y.org", "user-1234"}

	wordPattern   = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	domainPattern = regexp.MustCompile(`(?i)@[a-z0-9-]{2,}|[a-z0-9-]{2,}\\?\.[a-z]{2,}`)
	publicDomains = regexp.MustCompile(`(?i)\b(gmail|googlemail|hotmail|icloud|outlook|yahoo)\b|^\W*(co|com)\W+[a-z]{2}\W*$`)
	addressRange  = regexp.MustCompile(`^[0-9a-fA-F.:]+/([0-9]|1[0-6])$`)
)

// A Test is how a rule compares an attribute with its values.
type Test int

// The tests.
const (
	Other   Test = iota // an order, a version, a date or mere presence
	Equals              // the attribute, or one of its elements, is one of the values
	HasPart             // one of the values is its prefix, suffix or substring
	Matches             // one of the values is a regular expression for it
)

// Tested returns the users who pass a test of an attribute whose value is not
// known. They are a targeted few only if the test names users, or a small group.
func Tested(attribute string, test Test, values ...any) Share {
	if len(values) == 0 && test != Other {
		return Share{}
	}
	name := words(attribute)
	isIdentity := allIn(name, identityWords) && !allIn(name, kindWords)
	if test == Other || slices.ContainsFunc(values, func(v any) bool { return !singlesOut(name, isIdentity, test, v) }) {
		return Undecided(attribute)
	}
	return Targeted()
}

// Undecided returns the users who pass a test that may match anybody.
func Undecided(attribute string) Share {
	return Unknown(fmt.Sprintf("a rule on %.60q may match most users (if all calls have one value, pass --context %.60[1]s=VALUE)", attribute))
}

func singlesOut(name []string, isIdentity bool, test Test, value any) bool {
	if number, ok := value.(float64); ok {
		return test == Equals && isIdentity && number != 0
	}
	text := fmt.Sprint(value)
	switch {
	case value == nil || strings.EqualFold(text, "false"):
		return false
	case test == Equals && strings.EqualFold(text, "true"):
		return anyIn(name, minorityWords) && allIn(name, identityWords, groupWords, minorityWords)
	case test == Equals && isIdentity:
		return !slices.Contains(sharedIdentities, strings.ToLower(text)) && !addressRange.MatchString(text)
	case test == Matches && matchesOrdinaryUser(text):
		return false
	case test == HasPart && slices.ContainsFunc(ordinaryUsers, func(user string) bool { return strings.HasSuffix(user, text) }):
		return false
	case isIdentity && domainPattern.MatchString(text):
		return !publicDomains.MatchString(text)
	}
	group := words(text)
	return allIn(name, identityWords, groupWords) && anyIn(group, minorityWords) && allIn(group, minorityWords, []string{"user", "users"})
}

func matchesOrdinaryUser(pattern string) bool {
	compiled, err := regexp.Compile(pattern)
	return err != nil || slices.ContainsFunc(ordinaryUsers, compiled.MatchString)
}

func words(name string) []string {
	found := wordPattern.FindAllString(name, -1)
	for i, word := range found {
		found[i] = strings.ToLower(word)
	}
	return found
}

func anyIn(words, list []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
}

func allIn(words []string, lists ...[]string) bool {
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool {
		return !slices.ContainsFunc(lists, func(list []string) bool { return slices.Contains(list, word) })
	})
}

// Having returns the calls that have the attribute which a rollout hashes.
func Having(opts exports.Options, attribute string) Share {
	if attribute == "targetingKey" {
		return Everybody()
	}
	if value, given := opts.Attribute(attribute); given {
		return If(value != nil)
	}
	return Unknown(fmt.Sprintf("a rollout needs %.60q, which calls may lack (if all have it, pass --context %.60[1]s=VALUE)", attribute))
}

// Bucket returns the share of a rollout's bucket, which has that fraction of the
// weights. It holds so many users only if they differ in the attribute that is hashed.
func Bucket(attribute string, fraction float64) Share {
	if fraction <= 0 || fraction >= 1 || allIn(words(attribute), identityWords) {
		return Fraction(fraction)
	}
	return Unknown(fmt.Sprintf("a rollout hashes %.60q, which may put most users in one bucket", attribute))
}
