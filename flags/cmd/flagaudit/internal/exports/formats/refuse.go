package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// fields are the members of a JSON object.
type fields map[string]json.RawMessage

// fieldsOf returns nil for anything but an object.
func fieldsOf(value []byte) (f fields) {
	if !bytes.HasPrefix(value, []byte("{")) || json.Unmarshal(value, &f) != nil {
		return nil
	}
	return f
}

func (f fields) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return f[name] == nil })
}

func (f fields) hasOnly(names ...string) bool {
	for name := range f {
		if !slices.Contains(names, name) {
			return false
		}
	}
	return true
}

// notProduction refuses what is easily passed for an export, but is none.
func notProduction(top fields, forcedPlain bool) error {
	const remedy = "check the address and the credentials"
	switch failure := errorBody(top); {
	case isManifest(top):
		return errors.New("it is an OpenFeature CLI manifest, which holds the code's defaults: export the flags from the flag service")
	case isPinFile(top):
		return errors.New("it is a pin file: pass it to --pins, and the flag service's export to --production")
	case failure == certain:
		return errors.New("it is an error response, not flags: " + remedy)
	case failure == likely && !forcedPlain:
		return errors.New("it looks like an error response, not flags: " + remedy + orForcePlain)
	}
	return nil
}

func isManifest(top fields) bool {
	if bytes.Contains(top["$schema"], []byte("flag-manifest")) {
		return true
	}
	if !bytes.Contains(top["flags"], []byte(`"flagType"`)) && !bytes.Contains(top["flags"], []byte(`"defaultValue"`)) {
		return false
	}
	for _, entry := range fieldsOf(top["flags"]) {
		flag := fieldsOf(entry)
		if flag.has("flagType", "defaultValue") || len(flag) > 0 && !flag.hasOnly("description") && flag.hasOnly("flagType", "defaultValue", "description") {
			return true
		}
	}
	return false
}

func isPinFile(top fields) bool {
	if len(top) != 2 || !top.has("version", "flags") {
		return false
	}
	pins := fieldsOf(top["flags"])
	for _, entry := range pins {
		if pin := fieldsOf(entry); !pin.has("value") || !pin.hasOnly("value", "static", "reason") {
			return false
		}
	}
	return pins != nil
}

type likelihood int

const (
	unlikely likelihood = iota
	likely
	certain
)

var (
	// errorFields are those of the services' error bodies, RFC 9457, OAuth and
	// common gateways, in lower case and without separators.
	errorFields = strings.Fields(`
		code correlationid description detail details documentationurl error errorcode errordescription
		errordetails errormessage errors errortype erroruri fault id instance isjoi key message metadata msg name ok
		path reason requestid status statuscode success timestamp title traceid type`)
	separators   = strings.NewReplacer("_", "", "-", "")
	failureWords = regexp.MustCompile(`(?i)unauthori[sz]ed|authenticat|forbidden|denied|invalid|` +
		`not[ _]found|rate[ _]limit|too many requests|throttled|server error|bad (?:request|gateway)|must log in`)
)

// errorBody judges whether an object is an error response. A flag may be called
// "message" too, so one such field among others says nothing.
func errorBody(top fields) likelihood {
	var typical, switches, otherSwitches int
	var namesError, showsFailure bool
	for name, value := range top {
		name = strings.ToLower(separators.Replace(name))
		isSwitch := string(value) == "true" || string(value) == "false"
		switch isTypical := slices.Contains(errorFields, name); {
		case !isTypical && isSwitch:
			otherSwitches++
		case isTypical && isSwitch:
			typical, switches = typical+1, switches+1
		case isTypical:
			typical++
			namesError = namesError || name != "errormessage" && strings.HasPrefix(name, "error") && len(value) > len("null")
			showsFailure = showsFailure || name == "errorcode" || isFailureStatus(name, value) || failureWords.Match(value[:min(len(value), 1000)])
		}
	}
	switch {
	case typical == switches:
		return unlikely
	case typical == len(top) && showsFailure:
		return certain
	case typical == len(top), showsFailure && 2*typical > len(top), otherSwitches == 0 && namesError && showsFailure:
		return likely
	}
	return unlikely
}

func isFailureStatus(name string, value json.RawMessage) bool {
	status, _ := strconv.Atoi(strings.Trim(string(value), `"`))
	return (strings.HasSuffix(name, "code") || name == "status") && 400 <= status && status < 600
}
