package indexing

import (
	"context"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/search"
	"precedent/pipeline/internal/symbols"
)

const (
	defaultSymbols = 20
	defaultSites   = 200
	maxNameBytes   = 1000
)

// SymbolRequest asks where a name is defined.
type SymbolRequest struct {
	Repo string `json:"repo"`
	// Name may be qualified, as in Client.Start.
	Name string `json:"name"`
	// Kind, if set, is one of function, method, class, struct, interface, enum,
	// type, constant, variable, field, module and macro.
	Kind string `json:"kind,omitempty"`
	// Exact leaves out other spellings and longer names.
	Exact bool `json:"exact,omitempty"`
	// Limit is 20 when 0.
	Limit int `json:"limit,omitempty"`
	// NoFreshness leaves the working tree alone, and its staleness unknown.
	NoFreshness bool `json:"-"`
}

// Symbol looks up definitions by name.
func (ix *Index) Symbol(ctx context.Context, request SymbolRequest) (answer search.Definitions, err error) {
	name, limit, err := checkLookup(request.Name, request.Limit, defaultSymbols)
	if err != nil {
		return answer, err
	}
	kind := symbols.KindNamed(strings.ToLower(request.Kind))
	if kind == 0 && request.Kind != "" {
		return answer, fault.New(fault.Usage, "there is no kind of symbol %.40q", request.Kind).
			WithHint("the kinds are %s", strings.Join(symbols.KindNames(), ", "))
	}
	repo, err := ix.repoToRead(ctx, request.Repo)
	if err != nil {
		return answer, err
	}
	state, err := ix.Read(ctx, repo, !request.NoFreshness, func(index *codeindex.Reader) (err error) {
		answer, err = search.FindDefinitions(ctx, index, name, kind, request.Exact, limit)
		return err
	})
	answer.Index = state
	return answer, err
}

// RefsRequest asks where a name is used.
type RefsRequest struct {
	Repo string `json:"repo"`
	// Name may be qualified, as in Client.Start.
	Name string `json:"name"`
	// All adds the definitions, and the uses of a function that are not calls.
	All bool `json:"all,omitempty"`
	// Limit is 200 when 0.
	Limit int `json:"limit,omitempty"`
	// NoFreshness leaves the working tree alone, and its staleness unknown.
	NoFreshness bool `json:"-"`
}

// Refs lists the calls of a function, or the uses of anything else.
func (ix *Index) Refs(ctx context.Context, request RefsRequest) (answer search.References, err error) {
	name, limit, err := checkLookup(request.Name, request.Limit, defaultSites)
	if err != nil {
		return answer, err
	}
	repo, err := ix.repoToRead(ctx, request.Repo)
	if err != nil {
		return answer, err
	}
	state, err := ix.Read(ctx, repo, !request.NoFreshness, func(index *codeindex.Reader) (err error) {
		answer, err = search.FindReferences(ctx, index, name, request.All, limit)
		return err
	})
	answer.Index = state
	return answer, err
}

func checkLookup(name string, limit, byDefault int) (string, int, error) {
	if name = strings.TrimSpace(name); name == "" || len(name) > maxNameBytes {
		return "", 0, fault.New(fault.Usage, "give the name of a symbol, of at most %d bytes", maxNameBytes).
			WithHint("for example NewClient, or Client.Start")
	}
	limit, err := checkLimit(limit, byDefault)
	return scrub.Clean(name).String(), limit, err
}
