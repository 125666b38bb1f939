package symbols

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
)

// goLocal is a name that hides any definition spelled like it.
type goLocal struct {
	name string
	typ  string // "" unless the declaration shows it
}

func (g *goFile) scoped(fn func()) {
	outer := len(g.locals)
	fn()
	g.locals = g.locals[:outer]
}

func (g *goFile) local(name string) (goLocal, bool) {
	for _, local := range slices.Backward(g.locals) {
		if local.name == name {
			return local, true
		}
	}
	return goLocal{}, false
}

func (g *goFile) function(receiver *ast.FieldList, typ *ast.FuncType, body *ast.BlockStmt) {
	g.scoped(func() {
		g.declareFields(typ.TypeParams)
		g.declareFields(receiver, typ.Params, typ.Results)
		if body != nil {
			g.walk(body)
		}
	})
}

// declareFields reads every type first, as a parameter may be named like one.
func (g *goFile) declareFields(lists ...*ast.FieldList) {
	var declared []goLocal
	for _, list := range lists {
		if list == nil {
			continue
		}
		for _, field := range list.List {
			g.walk(field.Type)
			for _, name := range field.Names {
				declared = append(declared, goLocal{name.Name, goTypeName(field.Type)})
			}
		}
	}
	g.locals = append(g.locals, declared...)
}

func (g *goFile) declare(name ast.Expr, typ string) {
	if name, ok := name.(*ast.Ident); ok {
		g.locals = append(g.locals, goLocal{name.Name, typ})
	}
}

func (g *goFile) walk(node ast.Node) {
	if node != nil {
		ast.Walk(g, node)
	}
}

func (g *goFile) walkAll(exprs []ast.Expr) {
	for _, expr := range exprs {
		g.walk(expr)
	}
}

// Visit records the references under node. It returns nil where it has walked
// the children itself.
func (g *goFile) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.Ident, *ast.SelectorExpr:
		g.mention(node.(ast.Expr), false)
	case *ast.CallExpr:
		g.mention(node.Fun, true)
		g.walkAll(node.Args)
	case *ast.CompositeLit:
		g.composite(node)
	case *ast.Field:
		g.walk(node.Type)
	case *ast.FuncLit:
		g.function(nil, node.Type, node.Body)
	case *ast.LabeledStmt:
		g.walk(node.Stmt)
	case *ast.BranchStmt:
	default:
		return g.visitDeclaring(node)
	}
	return nil
}

// visitDeclaring follows the statements that open a scope or add a name to one.
func (g *goFile) visitDeclaring(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.BlockStmt, *ast.IfStmt, *ast.ForStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.CaseClause, *ast.CommClause:
		return goScope{g, len(g.locals)}
	case *ast.RangeStmt:
		g.walk(node.X)
		g.scoped(func() {
			g.declare(node.Key, "")
			g.declare(node.Value, "")
			g.walk(node.Body)
		})
	case *ast.AssignStmt:
		if node.Tok != token.DEFINE {
			return g
		}
		g.walkAll(node.Rhs)
		for i, name := range node.Lhs {
			g.declare(name, literalType(node.Rhs, i))
		}
	case *ast.ValueSpec:
		g.walk(node.Type)
		g.walkAll(node.Values)
		for i, name := range node.Names {
			g.declare(name, cmp.Or(goTypeName(node.Type), literalType(node.Values, i)))
		}
	case *ast.TypeSpec:
		g.declare(node.Name, "")
		g.walk(node.Type)
	default:
		return g
	}
	return nil
}

// goScope visits the children of a node, and then forgets what they declared.
type goScope struct {
	*goFile
	outer int
}

func (s goScope) Visit(node ast.Node) ast.Visitor {
	if node == nil {
		s.locals = s.locals[:s.outer]
		return nil
	}
	return s.goFile.Visit(node)
}

// literalType gives T where the i-th value is T{…} or &T{…}.
func literalType(values []ast.Expr, i int) string {
	if i >= len(values) {
		return ""
	}
	value := values[i]
	if address, ok := value.(*ast.UnaryExpr); ok {
		value = address.X
	}
	if literal, ok := value.(*ast.CompositeLit); ok {
		return goTypeName(literal.Type)
	}
	return ""
}

// composite reads the keys of T{Key: value} as T's fields.
func (g *goFile) composite(literal *ast.CompositeLit) {
	g.walk(literal.Type)
	owner := goTypeName(literal.Type)
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && owner != "" {
			if key, ok := pair.Key.(*ast.Ident); ok {
				g.refer(key, owner, false)
				element = pair.Value
			}
		}
		g.walk(element)
	}
}

func (g *goFile) mention(expr ast.Expr, call bool) {
	switch expr := expr.(type) {
	case *ast.Ident:
		if _, local := g.local(expr.Name); !local && !goPredeclared(expr.Name) {
			g.refer(expr, "", call)
		}
	case *ast.SelectorExpr:
		g.walk(expr.X)
		g.refer(expr.Sel, g.qualifier(expr.X), call)
	case *ast.ParenExpr:
		g.mention(expr.X, call)
	case *ast.IndexExpr: // F[T](…)
		g.mention(expr.X, call)
		g.walk(expr.Index)
	case *ast.IndexListExpr:
		g.mention(expr.X, call)
		g.walkAll(expr.Indices)
	default:
		g.walk(expr)
	}
}

func (g *goFile) qualifier(operand ast.Expr) string {
	switch operand := operand.(type) {
	case *ast.Ident:
		if local, ok := g.local(operand.Name); ok {
			return cmp.Or(local.typ, operand.Name)
		}
		return cmp.Or(g.imports[operand.Name], operand.Name)
	case *ast.SelectorExpr:
		return operand.Sel.Name
	}
	return Unnamed
}

func (g *goFile) refer(name *ast.Ident, qualifier string, call bool) {
	g.References = append(g.References, Reference{Name: name.Name, Qualifier: qualifier, Line: g.line(name.Pos()), Call: call})
}

// goPredeclared leaves out min, max, clear and the like, which packages do define.
func goPredeclared(name string) bool {
	switch name {
	case "_", "nil", "true", "false", "iota", "any", "error", "string", "bool", "byte", "rune", "uintptr",
		"int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64", "float32", "float64",
		"len", "cap", "make", "new", "append", "panic":
		return true
	}
	return false
}
