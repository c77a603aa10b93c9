package callsites

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
)

const (
	// maxErrorBranches bounds the branches that are followed after one call.
	maxErrorBranches = 16
	// maxErrorHelpers bounds the depth of the functions that an error is followed into.
	maxErrorHelpers = 3
)

var (
	errorType = types.Universe.Lookup("error").Type()
	// Libraries give these names to functions that end the program: always, and if they are given an error.
	fatalName  = regexp.MustCompile(`^(panic$|(Exit|Fatal|Panic)(f|ln|w|Context|Depth)?$)`)
	insistName = regexp.MustCompile(`^(Must\d?|CheckErr)$`)
)

func endsInError(results *types.Tuple) bool {
	return results.Len() > 1 && types.Identical(results.At(results.Len()-1).Type(), errorType)
}

// A recovery is what takes the place of a flag's value when the evaluation fails.
type recovery struct {
	value *term
	at    ast.Node // where the code chooses it; nil if it is what the evaluation returned
	// result is the value's place among the function's results, if it is returned
	// with an error, and otherwise handled.
	result int
}

const handled = -1

// An errorPath follows the statements after a call, as they run if it fails.
type errorPath struct {
	*errorWalk
	recovery
	holders []types.Object // the variables that hold the flag's value
	// apart is set in code that runs only after an error.
	apart bool
	// doubt is code that may act on the error in a way that is not followed. It counts
	// unless the path goes on to choose a value.
	doubt ast.Node
}

type errorWalk struct {
	*program
	fn, call node
	from     recovery
	err      types.Object   // nil if the error is dropped
	results  []types.Object // the variables that the call's results go to
	branches int
	helpers  int // how many more may be entered
	found    []recovery
	judging  map[types.Object]bool // the variables whose reads are being judged
}

// recoveries returns what the code around call does when call returns an error, and
// with it the value that from describes.
func (p *program) recoveries(call node, from recovery) []recovery {
	return p.recoveriesWithin(call, from, maxErrorHelpers)
}

func (p *program) recoveriesWithin(call node, from recovery, helpers int) []recovery {
	kept := recovery{from.value, from.at, handled}
	fn, inFunction := enclosingFunction(call)
	statement := whole(call).Parent()
	walk := &errorWalk{program: p, fn: fn, call: call, from: kept, helpers: helpers}
	path := errorPath{errorWalk: walk, recovery: kept}
	targets, values := sides(statement.Node())
	results, _ := p.typeOf(call.Node().(ast.Expr)).(*types.Tuple)
	switch parent := statement.Node().(type) {
	case *ast.ReturnStmt:
		// A deferred function may read the results by their names.
		own := p.signature(fn).Results()
		if own.Len() > from.result+1 {
			walk.err, path.holders = own.At(own.Len()-1), []types.Object{own.At(from.result)}
			walk.results = []types.Object{walk.err}
			path.result, path.doubt = from.result, path.actsOutOfTurn()
		}
	case *ast.CallExpr:
		if results.Len() <= from.result+1 || p.isVariadic(parent) && !insistName.MatchString(lastName(parent.Fun)) {
			break
		}
		if p.returnsType(parent, results.At(from.result).Type()) {
			return p.throughHelper(statement, kept, from.result, results.Len()-1, helpers)
		}
		if !is[*ast.ExprStmt](statement.Parent().Node()) || !path.parameterIsReported(parent, results.Len()-1) {
			path.doubt = parent
		}
	}
	if len(values) != 1 || len(targets) <= from.result+1 {
		path.finish()
		return walk.found
	}
	last := targets[len(targets)-1]
	path.holders = []types.Object{p.object(targets[from.result])}
	if name, ok := last.(*ast.Ident); !ok || name.Name != "_" {
		walk.err = p.object(last)
		if walk.err == nil {
			path.doubt = last
		}
	}
	for _, target := range targets {
		walk.results = append(walk.results, p.object(target))
	}
	path.doubt = cmp.Or(path.doubt, path.actsOutOfTurn())
	if inFunction && walk.err != nil {
		path.follow(statementsAfter(statement))
	} else {
		path.finish()
	}
	return walk.found
}

func endsPath(n ast.Node) bool {
	return is[*ast.FuncDecl](n) || is[*ast.FuncLit](n) || is[*ast.ForStmt](n) || is[*ast.RangeStmt](n)
}

// statementsAfter returns what runs after an assignment, up to the end of its
// function or of the loop around it.
func statementsAfter(at node) (after []ast.Stmt) {
	for ; !endsPath(at.Parent().Node()); at = at.Parent() {
		var list []ast.Stmt
		switch parent := at.Parent().Node().(type) {
		case *ast.IfStmt:
			if at.Node() == parent.Init {
				after = append(after, &ast.IfStmt{If: parent.If, Cond: parent.Cond, Body: parent.Body, Else: parent.Else})
			}
		case *ast.SwitchStmt:
			if at.Node() == parent.Init {
				after = append(after, &ast.SwitchStmt{Switch: parent.Switch, Tag: parent.Tag, Body: parent.Body})
			}
		case *ast.BlockStmt:
			list = parent.List
		case *ast.CaseClause:
			list = parent.Body
		case *ast.CommClause:
			list = parent.Body
		}
		if statement, ok := at.Node().(ast.Stmt); ok && list != nil && !is[*ast.CaseClause](statement) && !is[*ast.CommClause](statement) {
			after = append(after, list[slices.Index(list, statement)+1:]...)
		}
	}
	return after
}

// follow records where the statements lead. A nil statement ends a branch after
// which the code is shared with calls that succeed.
func (e errorPath) follow(statements []ast.Stmt) {
	for i, statement := range statements {
		rest := statements[i+1:]
		if value, at := e.forced(statement); value != nil {
			e.end(value, at)
			return
		}
		if statement != nil && e.handsOver(statement) {
			return
		}
		switch s := statement.(type) {
		case nil:
			e.apart = false
			continue
		case *ast.BlockStmt:
			e.follow(slices.Concat(s.List, rest))
			return
		case *ast.SwitchStmt:
			if chain := asIf(s); chain != nil && e.mentions(s, e.err) {
				e.follow(slices.Concat([]ast.Stmt{chain}, rest))
				return
			}
		case *ast.IfStmt:
			if s.Init != nil && e.actsOnError(s.Init) {
				e.doubt = s.Init
			}
			if e.assigns(s.Init, e.err) && !e.reads(s.Init, e.err) {
				e.finish()
				return
			}
			if e.mentions(s.Cond, e.err) || e.apart && e.decides(s) || s.Else != nil && e.mentions(s.Else, e.err) || e.decidesByError(s) {
				e.branch(s, rest)
				return
			}
		case *ast.ReturnStmt:
			e.returned(s)
			return
		case *ast.AssignStmt:
			if e.assigns(s, e.err) && !e.reads(s, e.err) && !e.apart {
				e.finish()
				return
			}
			if j := slices.IndexFunc(s.Lhs, e.carries); j >= 0 && e.apart {
				e.value, e.at = unknownBecause("%s is computed at run time", short(s.Lhs[j])), s
				if targets, values := sides(s); len(values) == len(s.Lhs) && targets != nil {
					e.value = e.eval(values[j])
				}
				continue
			}
		default:
			if e.apart && e.leaves(s) {
				e.end(unknownBecause("the code gives up"), s)
				return
			}
		}
		if e.apart && !e.onlyReports(statement, false) || e.actsOnError(statement) {
			if e.doubt = statement; e.decides(statement) {
				e.end(notFollowed(), statement)
				return
			}
		}
	}
	if e.apart && e.at == e.from.at {
		e.doubt = e.call.Node() // A call that succeeds has returned, and this one has come to no return.
	}
	e.finish()
}

func notFollowed() *term { return unknownBecause("its handling cannot be followed") }

// finish ends the path with the value that it has.
func (e errorPath) finish() {
	if e.doubt != nil && e.at == e.from.at {
		e.end(notFollowed(), e.doubt)
	} else {
		e.found = append(e.found, e.recovery)
	}
}

func (e errorPath) end(value *term, at ast.Node) {
	e.found = append(e.found, recovery{value, at, handled})
}

// branch follows the sides of s that an error can take.
func (e errorPath) branch(s *ast.IfStmt, rest []ast.Stmt) {
	if e.branches++; e.branches > maxErrorBranches {
		e.end(unknownBecause("its handling has too many branches"), s)
		return
	}
	then, otherwise := s.Body.List, []ast.Stmt(nil)
	if block, ok := s.Else.(*ast.BlockStmt); ok {
		otherwise = block.List
	} else if s.Else != nil {
		otherwise = []ast.Stmt{s.Else}
	}
	holds, certain := e.onError(s.Cond)
	switch {
	case certain && holds:
		e.take(s, then, otherwise, rest)
	case certain:
		e.take(s, otherwise, then, rest)
	default:
		if e.mentions(s.Cond, e.err) && !e.apart {
			skipped := otherwise
			if endsInReturn(skipped) {
				skipped = nil // A call that succeeds may take either side, so the rest is not apart.
			}
			e.take(s, then, skipped, rest)
			e.take(s, otherwise, nil, rest)
		} else {
			e.follow(slices.Concat(then, rest))
			e.follow(slices.Concat(otherwise, rest))
		}
	}
}

// take follows one side of s. The skipped side is that of a call that succeeds.
func (e errorPath) take(s *ast.IfStmt, taken, skipped, rest []ast.Stmt) {
	if !e.apart && !endsInReturn(skipped) {
		rest = slices.Concat([]ast.Stmt{nil}, rest)
		onlyInSkipped := func(reads func(ast.Node) bool) bool {
			does := func(s ast.Stmt) bool { return s != nil && reads(s) }
			return slices.ContainsFunc(skipped, does) && !slices.ContainsFunc(slices.Concat(taken, rest), does)
		}
		if onlyInSkipped(e.usesValue) || onlyInSkipped(func(n ast.Node) bool { return e.mentions(n, e.holders...) }) {
			e.value, e.at = unknownBecause("the code that reads the value is skipped"), s
			e.adoptCopy(skipped)
		} else if i := slices.IndexFunc(skipped, func(s ast.Stmt) bool { return !e.onlyReports(s, false) }); i >= 0 {
			e.doubt = skipped[i]
		}
	}
	e.apart = true
	e.follow(slices.Concat(taken, rest))
}

// adoptCopy finds the variable to which only a call that succeeds assigns the value.
// After an error it has the value that it had before.
func (e *errorPath) adoptCopy(skipped []ast.Stmt) {
	for _, statement := range skipped {
		targets, values := sides(statement)
		if len(targets) != 1 || len(values) != 1 || !e.carries(values[0]) {
			continue
		}
		if v, ok := e.object(targets[0]).(*types.Var); ok {
			e.holders = append(slices.Clip(e.holders), v)
			if isLocal(v) && len(e.writes(v)) == 1 {
				before, _ := e.initialValue(v)
				e.value = before
			}
		}
	}
}

func (e errorPath) returned(s *ast.ReturnStmt) {
	results := e.signature(e.fn).Results()
	place := e.placeOfValue(results)
	switch {
	case place < 0 && e.apart:
		e.end(unknownBecause("%s returns without the flag's value", functionName(e.fn)), s)
		return
	case len(s.Results) == 0 && place >= 0:
		if result := results.At(place); e.apart && !slices.Contains(e.holders, types.Object(result)) {
			e.value, e.at = unknownBecause("%s returns without the flag's value", functionName(e.fn)), s
		}
	case place < 0 || !e.apart && len(s.Results) == results.Len() && !e.carries(s.Results[place]):
		if e.actsOnError(s) || len(s.Results) == 0 && results.Len() > 0 && results.At(results.Len()-1) == e.err {
			e.doubt = s
		}
		e.finish()
		return
	case len(s.Results) != results.Len():
		if e.apart {
			e.value, e.at = e.evalCall(ast.Unparen(s.Results[0]).(*ast.CallExpr), place), s
		} else if e.actsOnError(s) {
			e.doubt = s
		}
		e.finish()
		return
	case e.apart && !e.carries(s.Results[place]):
		e.value, e.at = e.eval(s.Results[place]), s
	}
	if endsInError(results) && (len(s.Results) == 0 || !e.info(s).Types[s.Results[len(s.Results)-1]].IsNil()) {
		e.result = place
	} else if e.apart && !endsInError(results) && results.Len() > 1 || e.actsOnError(s) {
		e.doubt = s // The other results may tell the caller of the failure.
	}
	e.finish()
}

// placeOfValue returns where the function returns the flag's value, or -1.
func (e errorPath) placeOfValue(results *types.Tuple) int {
	for _, s := range returns(e.fn) {
		if i := slices.IndexFunc(s.Results, e.carries); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(slices.Collect(results.Variables()), func(v *types.Var) bool {
		return slices.Contains(e.holders, types.Object(v))
	})
}

// carries reports whether x is the flag's value, perhaps converted or taken out of its details.
func (e errorPath) carries(x ast.Expr) bool {
	if obj := e.object(x); obj != nil && slices.Contains(e.holders, obj) || x == e.call.Node() {
		return true
	}
	switch x := ast.Unparen(x).(type) {
	case *ast.SelectorExpr:
		return x.Sel.Name == "Value" && e.carries(x.X)
	case *ast.TypeAssertExpr:
		return e.carries(x.X)
	case *ast.CallExpr:
		return e.info(x).Types[x.Fun].IsType() && e.carries(x.Args[0])
	}
	return false
}

// decides reports whether s may return, or set the value.
func (e errorPath) decides(s ast.Stmt) bool {
	for n := range ast.Preorder(s) {
		if is[*ast.ReturnStmt](n) || e.assigns(n, e.holders...) {
			return true
		}
	}
	return false
}

// decidesByError reports whether s acts on the call's error, and may return or set the value.
func (e errorPath) decidesByError(s ast.Stmt) bool { return e.actsOnError(s) && e.decides(s) }

// forced returns the value that a condition in s takes the flag to have after an
// error, as err == nil && on takes it to be false.
func (e errorPath) forced(s ast.Stmt) (*term, ast.Node) {
	var within ast.Node = s
	switch s := s.(type) {
	case *ast.IfStmt:
		within = s.Cond
	case *ast.ReturnStmt, *ast.AssignStmt, *ast.ExprStmt, *ast.DeclStmt:
	default:
		return nil, nil
	}
	for n := range ast.Preorder(within) {
		both, ok := n.(*ast.BinaryExpr)
		if !ok || both.Op != token.LAND && both.Op != token.LOR {
			continue
		}
		holds, certain := e.onError(both)
		for _, operand := range operands(both, both.Op) {
			not, negated := operand.(*ast.UnaryExpr)
			if negated = negated && not.Op == token.NOT; negated {
				operand = not.X
			}
			if certain && e.carries(operand) {
				return truth(holds != negated), both
			}
		}
	}
	return nil, nil
}

func operands(x ast.Expr, op token.Token) []ast.Expr {
	if both, ok := ast.Unparen(x).(*ast.BinaryExpr); ok && both.Op == op {
		return append(operands(both.X, op), operands(both.Y, op)...)
	}
	return []ast.Expr{ast.Unparen(x)}
}

// onError tells whether a condition holds after an error, if that is certain.
func (e *errorWalk) onError(condition ast.Expr) (holds, certain bool) {
	switch c := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		holds, certain = e.onError(c.X)
		return !holds, certain && c.Op == token.NOT
	case *ast.BinaryExpr:
		if c.Op == token.LAND || c.Op == token.LOR {
			decisive := c.Op == token.LOR
			x, xCertain := e.onError(c.X)
			y, yCertain := e.onError(c.Y)
			if xCertain && x == decisive || yCertain && y == decisive {
				return decisive, true
			}
			return !decisive, xCertain && yCertain
		}
		typed := e.info(c).Types
		return c.Op == token.NEQ, e.object(c.X) == e.err && typed[c.Y].IsNil() || e.object(c.Y) == e.err && typed[c.X].IsNil()
	}
	return false, false
}

func (p *program) mentions(in ast.Node, objects ...types.Object) bool {
	info := p.info(in)
	for n := range ast.Preorder(in) {
		if name, ok := n.(*ast.Ident); ok && info.Uses[name] != nil && slices.Contains(objects, declared(info.Uses[name])) {
			return true
		}
	}
	return false
}

func (p *program) assigns(n ast.Node, objects ...types.Object) bool {
	targets, _ := sides(n)
	return slices.ContainsFunc(targets, func(target ast.Expr) bool {
		obj := p.object(target)
		return obj != nil && slices.Contains(objects, obj)
	})
}

// leaves reports whether s ends the program, or jumps past the code after it.
func (p *program) leaves(s ast.Stmt) bool {
	return is[*ast.BranchStmt](s) || p.endsProgram(s, maxErrorHelpers)
}

// endsProgram goes by the names in a chain of calls, such as log.Fatal().Send(), and looks into so many helpers.
func (p *program) endsProgram(s ast.Stmt, helpers int) bool {
	statement, ok := s.(*ast.ExprStmt)
	if !ok {
		return false
	}
	for call, ok := statement.X.(*ast.CallExpr); ok; {
		if fatalName.MatchString(lastName(call.Fun)) {
			return true
		}
		if decl, ok := p.helperOf(call); ok && helpers > 0 &&
			slices.ContainsFunc(decl.Node().(*ast.FuncDecl).Body.List, func(s ast.Stmt) bool { return p.endsProgram(s, helpers-1) }) {
			return true
		}
		method, isMethod := call.Fun.(*ast.SelectorExpr)
		if !isMethod {
			break
		}
		call, ok = method.X.(*ast.CallExpr)
	}
	return false
}

// asIf returns a switch without a tag as a chain of if statements, and otherwise nil.
func asIf(s *ast.SwitchStmt) (chain ast.Stmt) {
	if s.Tag != nil || s.Init != nil {
		return nil
	}
	block := func(c *ast.CaseClause) *ast.BlockStmt {
		return &ast.BlockStmt{Lbrace: c.Colon, List: c.Body}
	}
	for _, clause := range s.Body.List {
		if clause := clause.(*ast.CaseClause); clause.List == nil {
			chain = block(clause)
		}
	}
	for _, clause := range slices.Backward(s.Body.List) {
		clause := clause.(*ast.CaseClause)
		for _, condition := range slices.Backward(clause.List) {
			chain = &ast.IfStmt{If: clause.Case, Cond: condition, Body: block(clause), Else: chain}
		}
	}
	return chain
}
