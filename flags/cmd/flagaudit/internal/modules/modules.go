// Package modules divides a tree of Go modules into the parts that the go command
// can load at one time. Its functions are safe for concurrent use.
package modules

import (
	"context"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// A Load is the packages to read of one module, or of one workspace.
type Load struct {
	Dir      string   // where to run the go command
	Env      []string // what to add to its environment
	Patterns []string
	Modules  []string // the folders of its main modules
	// MayBeEmpty says that its pattern also goes to other loads, so it need not match here.
	MayBeEmpty bool
	// Shared says that a module of another load, or one that is left out, requires one of its modules.
	Shared bool
}

// Holds reports whether file is in one of the load's main modules.
func (l *Load) Holds(file string) bool { return l.has(enclosing(filepath.Dir(file))) }

func (l *Load) has(module string) bool {
	info, err := os.Stat(module)
	return err == nil && slices.ContainsFunc(l.Modules, func(own string) bool {
		other, err := os.Stat(own)
		return err == nil && os.SameFile(info, other)
	})
}

// Plan returns the loads for patterns that are given in the absolute folder dir.
// No pattern stands for every module under dir. As for the go command, DIR/... in
// a module stops at the modules that share no workspace with it: those are left out.
func Plan(ctx context.Context, dir string, patterns []string) (loads []*Load, leftOut []string, err error) {
	p := &planner{ctx: ctx, dir: dir}
	home := p.loadOf(enclosing(dir))
	home.Dir = dir
	everything := len(patterns) == 0
	if everything {
		patterns = []string{"./..."}
	}
	for _, pattern := range patterns {
		if !filepath.IsAbs(pattern) && !build.IsLocalImport(filepath.ToSlash(pattern)) {
			home.Patterns = append(home.Patterns, pattern)
			continue
		}
		absolute := pattern
		if !filepath.IsAbs(pattern) {
			absolute = filepath.Join(dir, pattern)
		}
		matched, skipped, err := p.match(absolute, everything)
		if err != nil {
			return nil, nil, fmt.Errorf("looking for Go modules: %w", err)
		}
		if leftOut = append(leftOut, skipped...); len(matched) == 0 {
			matched = []*Load{home} // Loading it says what is wrong.
		}
		for _, load := range matched {
			load.MayBeEmpty = len(matched) > 1 && len(load.Patterns) == 0
			if load == home {
				load.Patterns = append(load.Patterns, pattern)
			} else {
				load.Patterns = append(load.Patterns, absolute)
			}
		}
	}
	p.markShared()
	leftOut = slices.DeleteFunc(leftOut, func(module string) bool { return p.loadOf(module).Patterns != nil })
	return slices.DeleteFunc(p.loads, func(l *Load) bool { return l.Patterns == nil }), leftOut, ctx.Err()
}

type planner struct {
	ctx   context.Context
	dir   string
	loads []*Load
}

// Others returns the folders of the modules at and under dir that none of the loads has.
func Others(ctx context.Context, dir string, loads []*Load) ([]string, error) {
	all, err := beneath(ctx, dir)
	if own := enclosing(dir); own != "" {
		all = append(all, own)
	}
	return slices.DeleteFunc(all, func(module string) bool {
		return slices.ContainsFunc(loads, func(l *Load) bool { return l.has(module) })
	}), err
}

// Requirements returns the paths of the modules that the one in a folder requires.
func Requirements(module string) []string {
	_, required := readGoMod(module)
	return required
}

// readGoMod passes over a go.mod that cannot be read, since loading it says what is wrong.
func readGoMod(module string) (path string, required []string) {
	text, _ := os.ReadFile(filepath.Join(module, "go.mod"))
	file, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil || file.Module == nil {
		return "", nil
	}
	for _, r := range file.Require {
		required = append(required, r.Mod.Path)
	}
	return file.Module.Mod.Path, required
}

func (p *planner) markShared() {
	owners, requirers := map[string][]*Load{}, map[string][]*Load{}
	for _, load := range p.loads {
		for _, module := range load.Modules {
			path, requirements := readGoMod(module)
			owners[path] = append(owners[path], load)
			for _, required := range requirements {
				requirers[required] = append(requirers[required], load)
			}
		}
	}
	for path, loads := range owners {
		for _, load := range loads {
			load.Shared = load.Shared || slices.ContainsFunc(requirers[path], func(other *Load) bool { return other != load })
		}
	}
}

// match returns the loads that an absolute pattern reaches.
func (p *planner) match(pattern string, everything bool) (matched []*Load, leftOut []string, err error) {
	root, recursive := pattern, filepath.Base(pattern) == "..."
	if recursive {
		root = filepath.Dir(pattern)
	}
	owner := enclosing(root)
	if owner != "" {
		matched = append(matched, p.loadOf(owner))
	}
	if _, err := os.Stat(root); err != nil || !recursive {
		return matched, nil, nil
	}
	nested, err := beneath(p.ctx, root)
	for _, module := range nested {
		switch load := p.loadOf(module); {
		case slices.Contains(matched, load):
		case everything || owner == "":
			matched = append(matched, load)
		default:
			leftOut = append(leftOut, module)
		}
	}
	return matched, leftOut, err
}

// loadOf returns the load that has a module. With none, it is whatever the go
// command finds in the working directory, which may be a workspace.
func (p *planner) loadOf(module string) *Load {
	if i := slices.IndexFunc(p.loads, func(l *Load) bool { return l.has(module) }); i >= 0 {
		return p.loads[i]
	}
	load := &Load{Dir: module}
	if module == "" {
		load.Dir = p.dir
	}
	p.loads = append(p.loads, load)
	if module != "" && os.Getenv("GOWORK") == "off" {
		load.Modules = []string{module} // The go command has no workspace to tell of.
		return load
	}
	cmd := exec.CommandContext(p.ctx, "go", "list", "-m", "-f", "{{.Dir}}")
	cmd.Dir = load.Dir
	out, err := cmd.Output()
	load.Modules = strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' })
	if module != "" && !load.has(module) {
		load.Modules = []string{module}
		// The go command refuses a module that the workspace around it does not list.
		// If it has failed, it will again, with its message, when the packages are loaded.
		if err == nil {
			load.Env = []string{"GOWORK=off"}
		}
	}
	return load
}

// enclosing returns the folder of the module that dir is in, or "".
func enclosing(dir string) string {
	for !isModule(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

func isModule(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil && !info.IsDir()
}

// beneath returns the folders of the modules below root.
func beneath(ctx context.Context, root string) (modules []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == "." || !entry.IsDir():
			return err
		case isForeign(entry.Name()) && (entry.Name() != "vendor" || !isModule(filepath.Join(root, path))):
			// A folder of vendored code has no go.mod of its own, unlike a service that is called vendor.
			return fs.SkipDir
		}
		if dir := filepath.Join(root, path); isModule(dir) {
			modules = append(modules, dir)
		}
		return ctx.Err()
	})
	return modules, err
}

// IsOutside reports whether a folder is no part of the module above it.
func IsOutside(dir string) bool { return isForeign(filepath.Base(dir)) || isModule(dir) }

// isForeign reports a folder that the go command passes over, or that holds other
// people's code. Some CI systems keep the module cache, NAME@VERSION, in the checkout.
func isForeign(name string) bool {
	return name[0] == '.' || name[0] == '_' || strings.Contains(name, "@v") ||
		name == "testdata" || name == "vendor" || name == "node_modules"
}
