package api

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"precedent/pipeline"
)

// The tests of the serve command hold the answers to the same file.
func TestOpenAPIListsEveryRouteWithItsParametersAndFields(t *testing.T) {
	t.Parallel()
	var spec struct {
		Paths map[string]map[string]struct {
			Parameters  []struct{ Name, In string }
			RequestBody struct {
				Content map[string]struct {
					Schema struct{ Properties map[string]any }
				}
			} `yaml:"requestBody"`
		}
	}
	if err := yaml.Unmarshal(openAPI, &spec); err != nil {
		t.Fatal(err)
	}
	type inputs struct{ Query, Body []string }
	documented := map[string]inputs{}
	for path, operations := range spec.Paths {
		for method, operation := range operations {
			in := inputs{Body: slices.Sorted(maps.Keys(operation.RequestBody.Content["application/json"].Schema.Properties))}
			for _, p := range operation.Parameters {
				if p.In == "query" {
					in.Query = append(in.Query, p.Name)
				}
			}
			documented[strings.ToUpper(method)+" "+path] = in
		}
	}

	bodies := map[string]any{
		"POST /v1/reviews": reviewBody{}, "POST /v1/recall": recallBody{}, "POST /v1/search": pipeline.SearchRequest{},
		"POST /v1/backfill": backfillBody{}, "POST /v1/purge": purgeBody{}, "PUT /v1/findings/{id}/outcome": outcomeBody{},
		"POST /v1/rules": newRuleBody{}, "PATCH /v1/rules/{id}": pipeline.RuleEdit{}, "POST /v1/learn": learnBody{},
	}
	served := map[string]inputs{}
	for _, rt := range routes {
		name := rt.method + " " + rt.path
		served[name] = inputs{rt.query, jsonFields(bodies[name])}
	}
	if diff := cmp.Diff(served, documented); diff != "" {
		t.Errorf("(-served +documented)\n%s", diff)
	}
}

func jsonFields(body any) (names []string) {
	if body == nil {
		return nil
	}
	for field := range reflect.TypeOf(body).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
