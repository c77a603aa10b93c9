package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Users' scripts rely on what this file holds. It may grow, but nothing in it changes or goes.

func TestCommandsAndOptions(t *testing.T) {
	const (
		production = "context:stringArray=[] environment:string= flag-set:string= flagsmith-enabled:bool=false " +
			"production:stringArray=[] production-format:string= timeout:duration=30s "
		code   = "tags:stringSlice=[] "
		format = "format:string=text "
	)
	for command, options := range map[string]string{
		"check":  production + code + format + "pins:string= strict:bool=false fix:bool=false baseline:string= write-baseline:bool=false",
		"pin":    production + code + "pins:string= all:bool=false",
		"list":   code + format,
		"values": production + format,
	} {
		cmd, _, err := newRoot(nil).Find([]string{command})
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range strings.Fields(options) {
			name, _, _ := strings.Cut(want, ":")
			if f := cmd.Flag(name); f == nil || fmt.Sprintf("%s:%s=%s", name, f.Value.Type(), f.DefValue) != want {
				t.Errorf("%s has %+v, want %s", command, f, want)
			}
		}
		if got, want := strings.Count(cmd.LocalFlags().FlagUsages(), "\n"), len(strings.Fields(options)); got != want {
			t.Errorf("%s has %d options, and this test holds %d", command, got, want)
		}
		if f := cmd.Flag("directory"); f == nil || f.Shorthand != "C" {
			t.Errorf("%s lacks -C, --directory", command)
		}
	}
}

func TestWordsThatOptionsTake(t *testing.T) {
	s := &shop{T: t}
	for line, want := range map[string]string{
		"check --format":             "json sarif text",
		"list --format":              "json text",
		"values --format":            "json text",
		"values --production-format": "flagd flagsmith flipt goff launchdarkly ofrep plain unleash",
	} {
		words, _, _ := strings.Cut(s.run("__complete "+line+"=", 0), ":")
		if got := strings.Join(slices.Sorted(strings.FieldsSeq(words)), " "); got != want {
			t.Errorf("%s takes %s, want %s", line, got, want)
		}
	}
}

func TestOptionsReachTheReaders(t *testing.T) {
	const (
		flagSets = `{"flags": [
			{"key": "f", "state": "ENABLED", "variants": {"v": 1}, "defaultVariant": "v", "metadata": {"flagSetId": "a"}},
			{"key": "f", "state": "ENABLED", "variants": {"v": 2}, "defaultVariant": "v", "metadata": {"flagSetId": "b"}}]}`
		environments = `{"features": [{"name": "f"}], "featureStrategies": [], "featureEnvironments": [
			{"featureName": "f", "environment": "live", "enabled": true},
			{"featureName": "f", "environment": "test", "enabled": false}]}`
		switchOnly = `[{"feature": {"name": "f"}, "enabled": false, "feature_state_value": null}]`
	)
	for _, tt := range []struct{ export, options, want string }{
		{flagSets, "--flag-set a", "1"},
		{flagSets, "--flag-set b", "2"},
		{environments, "--environment live", "true"},
		{environments, "--environment test", "false"},
		{switchOnly, "", "null"},
		{switchOnly, "--flagsmith-enabled", "false"},
		{"f: 3", "--production-format plain", "3"},
	} {
		s := &shop{T: t, stdin: tt.export}
		var got struct {
			Flags map[string]struct{ Value json.RawMessage }
		}
		s.must(json.Unmarshal([]byte(s.run("values --production - --format json "+tt.options, 0)), &got))
		if value := string(got.Flags["f"].Value); value != tt.want {
			t.Errorf("with %q, f is %s, want %s", tt.options, value, tt.want)
		}
	}
}

// Unleash answers for the token's environment, whichever was meant.
func TestAnUnleashAnswerForAnotherEnvironmentIsRefused(t *testing.T) {
	s := &shop{T: t, stdin: `{"version": 2, "features": [{"name": "f", "enabled": true}], "query": {"environment": "development"}}`}
	s.run("values --production -", 0, "true")
	s.run("values --production - --environment development", 0, "true")
	s.run("values --production - --environment production", 2, `environment "development", not "production"`, "token")
}
