package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A choice is an option that takes one of a few words.
type choice struct {
	chosen string
	words  []string
}

func addChoice(cmd *cobra.Command, name, usage, initial string, words ...string) *choice {
	c := &choice{chosen: initial, words: words}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(words, ", "))
	must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func addFormat(cmd *cobra.Command, others ...string) *choice {
	return addChoice(cmd, "format", "output `FORMAT`", "text", append([]string{"text"}, others...)...)
}

func (c *choice) String() string { return c.chosen }
func (*choice) Type() string     { return "string" }

func (c *choice) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.words, word) {
		return errors.New("choose one of " + strings.Join(c.words, ", "))
	}
	c.chosen = word
	return nil
}

// A single is an option that has one value. By itself, pflag lets the last of several win.
type single struct {
	pflag.Value
	given bool
}

func (s *single) Set(text string) error {
	before := s.String()
	if err := s.Value.Set(text); err != nil {
		return err
	}
	if s.given && s.String() != before {
		return errors.New("it was already given another value: keep one")
	}
	s.given = true
	return nil
}

// refuseRepeats makes it an error to give two values to an option of cmd, or of a
// command below it, that takes one.
func refuseRepeats(cmd *cobra.Command) {
	wrap := func(option *pflag.Flag) {
		if kind := option.Value.Type(); kind == "string" || kind == "duration" {
			option.Value = &single{Value: option.Value}
		}
	}
	cmd.Flags().VisitAll(wrap)
	cmd.PersistentFlags().VisitAll(wrap)
	for _, below := range cmd.Commands() {
		refuseRepeats(below)
	}
}

// completeNothing keeps a shell from offering file names to the named options.
func completeNothing(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		must(cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	}
}

// parseContext reads KEY=TEXT and KEY:=JSON. It never guesses a type, since an
// id of 123 is a string to most targeting rules. An error leaves out the value,
// which may be personal.
func parseContext(pairs []string) (map[string]any, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	attributes := map[string]any{}
	for i, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		key, isJSON := strings.CutSuffix(key, ":")
		if !ok || key == "" {
			return nil, fmt.Errorf("--context number %d is neither KEY=VALUE nor KEY:=JSON", i+1)
		}
		if _, repeated := attributes[key]; repeated {
			return nil, fmt.Errorf("--context gives %q twice: keep one", key)
		}
		var value any = text
		if isJSON {
			decoder := json.NewDecoder(strings.NewReader(text))
			decoder.UseNumber()
			if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
				return nil, fmt.Errorf("--context %s:= is not followed by JSON: for a string, write %[1]s=VALUE", key)
			}
		}
		attributes[key] = value
	}
	return attributes, nil
}
