package symbols

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
)

// goFile collects the symbols of one Go file.
type goFile struct {
	File
	source    string
	positions *token.File
	// imports maps the name that the file gives a package to the end of its path.
	imports map[string]string
	// locals are the names in scope, innermost last.
	locals []goLocal
}

func extractGo(source string) File {
	files := token.NewFileSet()
	// A syntax error still leaves the tree of everything around it.
	tree, _ := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	if tree == nil || !tree.Package.IsValid() {
		return File{}
	}
	g := &goFile{File: File{Parsed: true}, source: source, positions: files.File(tree.Package), imports: map[string]string{}}
	for _, spec := range tree.Imports {
		if spec.Name != nil {
			g.imports[spec.Name.Name] = path.Base(strings.Trim(spec.Path.Value, "\"`"))
		}
	}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			g.defineFunc(decl)
			g.function(decl.Recv, decl.Type, decl.Body)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				g.defineSpec(decl.Tok, spec)
			}
		}
	}
	return g.File
}

func (g *goFile) defineFunc(decl *ast.FuncDecl) {
	kind, owner := Function, ""
	if decl.Recv.NumFields() > 0 {
		kind, owner = Method, goTypeName(decl.Recv.List[0].Type)
	}
	g.define(decl.Name, owner, kind, decl, g.text(decl.Pos(), decl.Type.End()))
}

func (g *goFile) defineSpec(keyword token.Token, spec ast.Spec) {
	head := keyword.String() + " " + firstLine(g.text(spec.Pos(), spec.End()))
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		switch body := spec.Type.(type) {
		case *ast.StructType:
			g.define(spec.Name, "", Struct, spec, head)
			g.defineMembers(spec.Name.Name, Field, body.Fields)
		case *ast.InterfaceType:
			g.define(spec.Name, "", Interface, spec, head)
			g.defineMembers(spec.Name.Name, Method, body.Methods)
		default:
			g.define(spec.Name, "", Type, spec, head)
		}
		g.scoped(func() {
			g.declareFields(spec.TypeParams)
			g.walk(spec.Type)
		})
	case *ast.ValueSpec:
		kind := Variable
		if keyword == token.CONST {
			kind = Constant
		}
		for _, name := range spec.Names {
			g.define(name, "", kind, spec, head)
		}
		g.walk(spec.Type)
		g.walkAll(spec.Values)
	}
}

func (g *goFile) defineMembers(owner string, kind Kind, members *ast.FieldList) {
	for _, member := range members.List {
		for _, name := range member.Names {
			g.define(name, owner, kind, member, firstLine(g.text(member.Pos(), member.Type.End())))
		}
	}
}

func (g *goFile) define(name *ast.Ident, owner string, kind Kind, whole ast.Node, head string) {
	if name.Name == "_" {
		return
	}
	line := g.line(name.Pos())
	g.Definitions = append(g.Definitions, Definition{
		Name: name.Name, Owner: owner, Kind: kind, Signature: signature(head),
		Line: line, EndLine: max(line, g.line(whole.End()-1)),
	})
}

// line ignores //line directives, which point into some other file.
func (g *goFile) line(pos token.Pos) int {
	return g.positions.PositionFor(g.positions.Pos(g.positions.Offset(pos)), false).Line
}

func (g *goFile) text(from, to token.Pos) string {
	start := g.positions.Offset(from)
	return g.source[start:max(start, g.positions.Offset(to))]
}

// goTypeName gives T for T, *T, pkg.T and T[U], and "" for any other type.
func goTypeName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.StarExpr:
		return goTypeName(expr.X)
	case *ast.ParenExpr:
		return goTypeName(expr.X)
	case *ast.IndexExpr:
		return goTypeName(expr.X)
	case *ast.IndexListExpr:
		return goTypeName(expr.X)
	}
	return ""
}
