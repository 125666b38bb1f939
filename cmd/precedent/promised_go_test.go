package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

func TestPromisedGoAPI(t *testing.T) {
	t.Parallel()
	exported := exportedObjects(t, "precedent/jobs", "precedent/migrations", "precedent/pipeline", "precedent/store")
	api := goAPI{names: map[*types.TypeName]string{}, described: map[*types.TypeName]bool{}}
	for _, object := range exported {
		named, ok := types.Unalias(object.Type()).(*types.Named)
		if _, isType := object.(*types.TypeName); isType && ok && (api.names[named.Obj()] == "" || named.Obj() == object) {
			api.names[named.Obj()] = qualified(object)
		}
	}
	for _, object := range exported {
		switch object := object.(type) {
		case *types.TypeName:
			if name := api.spell(object.Type()); name != qualified(object) {
				api.add("%s = %s", qualified(object), name)
			}
		case *types.Const:
			api.add("%s const %s = %s", qualified(object), api.spell(object.Type()), object.Val().ExactString())
		default:
			api.add("%s %s", qualified(object), api.spell(object.Type()))
		}
	}
	promised(t, "go-api", api.lines)
}

// exportedObjects asks the compiler what the packages export.
func exportedObjects(t *testing.T, paths ...string) (objects []types.Object) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		check(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				objects = append(objects, pkg.Scope().Lookup(name))
			}
		}
	}
	return objects
}

func qualified(object types.Object) string { return object.Pkg().Name() + "." + object.Name() }

// goAPI lists what a program can depend on, one fact a line. A type goes by its
// exported name, so it may move into an internal package behind an alias.
type goAPI struct {
	names     map[*types.TypeName]string
	described map[*types.TypeName]bool
	lines     []string
}

func (a *goAPI) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

// spell writes a type without the names of parameters, and describes each type
// of this module that it meets.
func (a *goAPI) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return a.describe(t)
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Signature:
		return strings.TrimSuffix("func"+a.tuple(t.Params(), t.Variadic())+" "+a.tuple(t.Results(), false), " ()")
	case *types.Interface:
		// One line, as a new method would break every implementation.
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name()+" "+a.spell(method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

func (a *goAPI) tuple(tuple *types.Tuple, variadic bool) string {
	var parts []string
	for v := range tuple.Variables() {
		parts = append(parts, a.spell(v.Type()))
	}
	if variadic {
		parts[len(parts)-1] = "..." + strings.TrimPrefix(parts[len(parts)-1], "[]")
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// describe lists a type's fields and methods once, and returns its name.
func (a *goAPI) describe(t *types.Named) string {
	object := t.Obj()
	if object.Pkg() == nil || !strings.HasPrefix(object.Pkg().Path(), "precedent/") {
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, a.spell(arg))
		}
		name, _, _ := strings.Cut(types.TypeString(t, nil), "[")
		return name + strings.TrimSuffix("["+strings.Join(args, ", ")+"]", "[]")
	}
	name := a.names[object]
	if name == "" {
		// A program can use such a type and cannot import it, so its package may change.
		name = "internal." + object.Name()
	}
	if a.described[object] {
		return name
	}
	a.described[object] = true
	if fields, ok := t.Underlying().(*types.Struct); ok {
		a.add("%s struct", name)
		a.fields(name, fields)
	} else {
		a.add("%s %s", name, a.spell(t.Underlying()))
	}
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := selection.Obj(); method.Exported() {
			receiver := "pointer"
			if types.NewMethodSet(t).Lookup(nil, method.Name()) != nil {
				receiver = "value"
			}
			a.add("%s.%s %s method %s", name, method.Name(), receiver, a.spell(selection.Type()))
		}
	}
	return name
}

func (a *goAPI) fields(owner string, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		inner, isStruct := field.Type().Underlying().(*types.Struct)
		switch {
		case field.Exported():
			line := owner + "." + field.Name() + " " + a.spell(field.Type())
			if field.Embedded() {
				line += " embedded"
			}
			if tag, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
				line += " json:" + tag
			}
			a.add("%s", line)
		case field.Embedded() && isStruct:
			a.fields(owner, inner)
		}
	}
}
