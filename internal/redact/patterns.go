package redact

import (
	"regexp"
	"strings"
)

const (
	secretKey = `(?i)(?:pass(?:word|wd|phrase)|secret|token|credentials?|signature|` +
		`(?:api|access|account|private|secret)[_-]?key|(?:\b|_)(?:pass|pwd|sig|jwt))`
	quotedValue = `"((?:\\.|[^"\\])+)"|'((?:\\.|[^'\\])+)'`
)

var (
	// labelled finds secrets by the text around them. The capturing groups are the secrets.
	labelled = []struct {
		// needs is a lower-case string that every match contains. The patterns are
		// slow, so a text without it is not searched.
		needs   string
		pattern *regexp.Regexp
	}{
		{"=", regexp.MustCompile(`(?i)[?&](?:key|auth)=([^\s&"]+)`)},
		{"=", regexp.MustCompile(`[?&][\w.-]*` + secretKey + `=([^\s&"]+)`)},
		{"=", regexp.MustCompile(`(?:^|[^?&\w.-])[\w.-]*` + secretKey + `(?:=|[ \t]+=[ \t]*)(?:` + quotedValue +
			`|\{([^}]+)\}|(["']?[^\s"'` + "`" + `]\S*?)(?:;\w+(?i: id| source| catalog| timeout)?=|["` + "`" + `][:,)]?(?:\s|$)|\s|$))`)},
		{`"`, regexp.MustCompile(secretKey + `"\s*:\s*(?:` + quotedValue + `)`)},
		{"authorization", regexp.MustCompile(`(?i)\bauthorization"?\s*[:=]\s*["\[]*(?:bearer|basic|token)\s+([\w.~+/=-]+)`)},
		// A plain lower-case word after "bearer" is prose: "bearer token expired".
		{"bearer", regexp.MustCompile(`\b(?i:bearer)\s+([a-z]*(?:[A-Z0-9_~+/=-]|\.\w)[\w.~+/=-]*|[a-z]{16,})`)},
		// net/url cuts an address at a # in its password, and then takes the rest for a port.
		{`parse "`, regexp.MustCompile(`parse "\w+://[^\s:@"\[]*:((?:\\.|[^"\\@])+)": invalid port ":((?:\\.|[^"\\])+)"`)},
		// A web address whose scheme is missing or mistyped may have a key in its path all the same.
		{"unsupported protocol scheme", regexp.MustCompile(`"(?:\w+://)?[^"/?#]*[/?#]([^"]+)": unsupported protocol scheme`)},
		{"no host in request url", regexp.MustCompile(`"\w+:/*[^"/?#]*[/?#]([^"]+)": http: no Host in request URL`)},
		// MySQL and NATS take an address without a scheme.
		{"@", regexp.MustCompile(`(?:^|[\s"'(=,` + "`" + `])([\w.%-]*:[^\s/"]\S*)@[\w\[(/]`)},
	}

	// Its group is empty, and marks the place after the character that ends the host.
	webURL      = regexp.MustCompile(`(?i)(?:https?|wss?)://[^\s/?#"]*[/?#]()`)
	nextURL     = regexp.MustCompile(`[\s,;="'(][a-zA-Z][\w+]*://`)
	hostAndPort = regexp.MustCompile(`^(?:\[[^\]]*\]|[^:]+)(?::\d+)?[:,;.)]?$`)
	// net/url repeats the piece of a password that it could not parse.
	parserEcho = regexp.MustCompile(`invalid (?:port|URL escape|character) ":?((?:\\.|[^"\\])+)"`)
)

func labelledValues(s string) []span {
	var spans []span
	lower := strings.ToLower(s)
	for _, rule := range labelled {
		if !strings.Contains(lower, rule.needs) {
			continue
		}
		// Resume after the secret, not the match, whose tail may begin the next one.
		for from := 0; ; {
			match := rule.pattern.FindStringSubmatchIndex(s[from:])
			if match == nil {
				break
			}
			for group := 2; group < len(match); group += 2 {
				if match[group] >= 0 {
					spans = append(spans, span{from + match[group], from + match[group+1]})
				}
			}
			from = spans[len(spans)-1].end
		}
	}
	return spans
}

// webPaths finds all that follows the host of each web URL. Many services take their
// key there, as in https://host/v2/KEY, and nothing tells a key from a name.
func webPaths(s string) []span {
	var spans []span
	for _, match := range webURL.FindAllStringSubmatchIndex(s, -1) {
		lead, start := s[:match[0]], match[2]
		line := upToAny(s[match[0]:], "\r\n")
		end := max(match[0]+addressLength(lead, line), start)
		if end = start + len(strings.TrimRight(s[start:end], ".,:;)")); end > start {
			spans = append(spans, span{start, end})
		}
	}
	return spans
}

// urlCredentials finds the user information of each URL. It cannot use net/url: the URLs that
// turn up in errors are often those that did not parse.
func urlCredentials(s string) []span {
	var spans []span
	for from := 0; ; {
		i := strings.Index(s[from:], "://")
		if i < 0 {
			break
		}
		before := s[from : from+i]
		from += i + len("://")
		if n := userinfoLength(before, s[from:]); n > 0 {
			spans = append(spans, span{from, from + n})
		}
	}
	credentials := spans
	for _, match := range parserEcho.FindAllStringSubmatchIndex(s, -1) {
		for _, c := range credentials {
			if strings.Contains(s[c.start:c.end], s[match[2]:match[3]]) {
				spans = append(spans, span{match[2], match[3]})
				break
			}
		}
	}
	return spans
}

// userinfoLength returns how much of rest, the text after a "://", is credentials.
func userinfoLength(before, rest string) int {
	line, _, _ := strings.Cut(rest, "\n")
	if next := nextURL.FindStringIndex(line); next != nil {
		line = line[:next[0]]
	}
	lead := strings.TrimRight(before, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+")
	address := line[:addressLength(lead, line)]
	authority := upToAny(address, "/?#")
	if authority == "" {
		return 0
	}
	at := strings.LastIndexByte(authority, '@')
	wellFormed := hostAndPort.MatchString(authority[at+1:])
	web := strings.HasPrefix(strings.ToLower(before[len(lead):]), "http")
	switch {
	case web && wellFormed && !strings.ContainsAny(authority, " \t"):
		return at // A later @ belongs to the path or query.
	case strings.Contains(address, "@"):
		return strings.LastIndexByte(address, '@')
	case !wellFormed:
		return strings.LastIndexByte(line, '@') // A space in the password ended the address early.
	}
	return 0
}

// addressLength finds the end of a URL: its closing quote if lead opened one, else white space.
func addressLength(lead, line string) int {
	if lead != "" && strings.Contains("\"'`", lead[len(lead)-1:]) {
		for i := 1; i < len(line); i++ {
			closes := line[i] == lead[len(lead)-1] && line[i-1] != '\\'
			if closes && (i+1 == len(line) || strings.Contains(" :,)}]", line[i+1:i+2])) {
				return i
			}
		}
	}
	return len(upToAny(line, " \t"))
}

func upToAny(s, chars string) string {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return s[:i]
	}
	return s
}
