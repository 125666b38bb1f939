package main

import (
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
	"go.yaml.in/yaml/v3"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/internal/config"
	"precedent/internal/testkit/golden"
	"precedent/pipeline"
	"precedent/store"
)

// promised holds a list to its file. Programs rely on every line of those
// files, so a line may be added, and never changed or removed.
func promised(t *testing.T, name string, lines []string) {
	t.Helper()
	golden.Grows(t, "promised/"+name+".txt", lines)
}

func TestPromisedCommandsAndFlags(t *testing.T) {
	t.Parallel()
	var lines []string
	var walk func(prefix string, commands []*cli.Command)
	walk = func(prefix string, commands []*cli.Command) {
		for _, cmd := range commands {
			name := prefix + cmd.Name
			lines = append(lines, name)
			for _, flag := range cmd.Flags {
				for _, alias := range flag.Names() {
					line := name + " --" + alias
					if takesValue(cmd.Flags, alias) {
						line += " VALUE"
					}
					lines = append(lines, line)
				}
			}
			walk(name+" ", cmd.Subcommands)
		}
	}
	walk("", (&session{}).app().Commands)
	promised(t, "commands", lines)
}

// fields lists the paths and kinds that a type has under an encoding's tag.
func fields(path string, t reflect.Type, tag string) (lines []string) {
	if ptr := reflect.PointerTo(t); ptr.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) || ptr.Implements(reflect.TypeFor[fmt.Stringer]()) && t.Kind() == reflect.Struct {
		return []string{path + " string"}
	}
	switch {
	case t == reflect.TypeFor[json.RawMessage](), t.Kind() == reflect.Interface:
		return []string{path + " any"}
	case t.Kind() == reflect.Pointer:
		return fields(path, t.Elem(), tag)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return fields(path+"[]", t.Elem(), tag)
	case t.Kind() == reflect.Map:
		return fields(path+".*", t.Elem(), tag)
	case t.Kind() != reflect.Struct:
		return []string{path + " " + strings.TrimRight(t.Kind().String(), "2346")}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get(tag), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, fields(path, field.Type, tag)...)
		case field.IsExported() && name == "":
			lines = append(lines, fields(path+"."+field.Name, field.Type, tag)...)
		case field.IsExported() && name != "-":
			lines = append(lines, fields(path+"."+name, field.Type, tag)...)
		}
	}
	return lines
}

func TestPromisedSettings(t *testing.T) {
	t.Parallel()
	promised(t, "settings", fields("config", reflect.TypeFor[config.Config](), "toml"))
}

func TestPromisedJSON(t *testing.T) {
	t.Parallel()
	var lines []string
	for name, value := range map[string]any{
		"envelope": envelope.Envelope{}, "task": store.Task{},
		"review": pipeline.Review{}, "recall": pipeline.Recalled{},
		"backfill": pipeline.Backfill{}, "backfill(dry-run)": pipeline.BackfillEstimate{}, "purge": pipeline.PurgeResult{},
		"findings": pipeline.FindingsPage{}, "insights": pipeline.Insights{},
		"index": pipeline.IndexResult{}, "search": pipeline.SearchAnswer{}, "symbol": pipeline.SymbolAnswer{}, "refs": pipeline.RefsAnswer{},
		"eval": pipeline.Evaluation{}, "admit": pipeline.Admission{}, "reembed": pipeline.Reembedding{},
		"status": pipeline.Status{}, "doctor.checks[]": pipeline.Check{},
		"rules": ruleList{}, "rules.learn": learned{}, "rules.export": exportedRules{}, "jobs": pipeline.Jobs{}, "jobs.retry": retried{},
		"search(batch)": searchReply{}, "recall(batch)": recallAnswer{},
	} {
		lines = append(lines, fields(name, reflect.TypeOf(value), "json")...)
	}
	promised(t, "json", lines)
}

// The API's own tests hold this file to the routes that are served.
func TestPromisedRoutes(t *testing.T) {
	t.Parallel()
	spec, err := os.ReadFile("internal/api/openapi.yaml")
	check(t, err)
	var api struct{ Paths map[string]map[string]any }
	check(t, yaml.Unmarshal(spec, &api))
	var lines []string
	for path, methods := range api.Paths {
		for method := range methods {
			if method != "parameters" {
				lines = append(lines, path+" "+strings.ToUpper(method))
			}
		}
	}
	promised(t, "routes", lines)
}

// declarations parses the package in a folder of the module, without its tests.
func declarations(t *testing.T, dir string) (decls []ast.Decl) {
	names, err := filepath.Glob(filepath.Join("..", "..", dir, "*.go"))
	check(t, err)
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			check(t, err)
			ast.FileExports(file)
			decls = append(decls, file.Decls...)
		}
	}
	return decls
}

func TestPromisedErrorCodes(t *testing.T) {
	t.Parallel()
	var lines []string
	for _, decl := range declarations(t, "internal/fault") {
		ast.Inspect(decl, func(node ast.Node) bool {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Type != nil && types.ExprString(spec.Type) == "Code" {
				lines = append(lines, strings.Trim(types.ExprString(spec.Values[0]), `"`))
			}
			return true
		})
	}
	promised(t, "error-codes", lines)
}
