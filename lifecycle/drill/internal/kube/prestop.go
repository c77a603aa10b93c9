package kube

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	separator = regexp.MustCompile(`&&|[;\n]`)
	// branches finds what may keep a script's sleep from running.
	branches = regexp.MustCompile(`(^|[\s;])(if|while|until|for|case)\s`)
	// scriptFlag is a shell's -c, alone or as in -ec.
	scriptFlag = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
)

func preStopOf(hook node, env Env) *PreStop {
	if !hook.exists() {
		return nil
	}
	return &PreStop{Sleep: hook.get("sleep", "seconds").seconds() + sleepOf(hook.get("exec", "command").texts(), env)}
}

// sleepOf returns how long a command is sure to sleep: it is sleep itself, or a
// shell whose script has sleeps in a row with other commands.
func sleepOf(command []string, env Env) (total time.Duration) {
	if len(command) == 0 {
		return 0
	}
	switch program, args := path.Base(command[0]), command[1:]; program {
	case "exec", "env", "busybox":
		return sleepOf(args, env)
	case "sleep":
		if slices.Contains(args, "&") {
			return 0
		}
		for _, arg := range args {
			if arg = strings.Trim(arg, `"'`); strings.Trim(arg, "0123456789.") == "" {
				arg += "s"
			}
			length, err := time.ParseDuration(arg)
			if err != nil {
				break
			}
			total += length
		}
	case "sh", "bash", "ash", "dash":
		flag := slices.IndexFunc(args, scriptFlag.MatchString)
		if flag < 0 || flag+1 == len(args) || branches.MatchString(args[flag+1]) {
			return 0
		}
		for _, statement := range separator.Split(args[flag+1], -1) {
			// A shell inside the script is not followed, since its variables could name it again.
			if words := strings.Fields(os.Expand(statement, func(name string) string { return env.Values[name] })); !slices.ContainsFunc(words, scriptFlag.MatchString) {
				total += sleepOf(words, env)
			}
		}
	}
	return total
}
