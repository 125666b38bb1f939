package indexing

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/search"
	"precedent/store"
)

const (
	defaultResults = 10
	maxResults     = 1000
)

// colourCodes come with an error that is pasted from a log, and would run into its words.
var colourCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`) })

// SearchRequest is a question about a repo's code.
type SearchRequest struct {
	Repo  string `json:"repo"`
	Query string `json:"query"`
	// Mode is hybrid, which is the default, text, symbol or vector.
	Mode   string `json:"mode,omitempty"`
	Offset int    `json:"offset,omitempty"`
	// Limit is 10 when 0.
	Limit int `json:"limit,omitempty"`
	// Budget is the tokens that snippets may take. At 0 or less, the query's intent decides.
	Budget int `json:"budget,omitempty"`
	// NoFold keeps every line of a snippet.
	NoFold bool `json:"no_fold,omitempty"`
	// NoSuggestions leaves out the ripgrep commands.
	NoSuggestions bool `json:"no_suggestions,omitempty"`
	// NoFreshness leaves the working tree alone, and its staleness unknown.
	NoFreshness bool `json:"-"`
}

// Search ranks a repo's code against a query.
func (ix *Index) Search(ctx context.Context, request SearchRequest) (search.Answer, error) {
	asked, err := request.check()
	if err != nil {
		return search.Answer{}, err
	}
	repo, err := ix.repoToRead(ctx, request.Repo)
	if err != nil {
		return search.Answer{}, err
	}
	query := scrub.Clean(colourCodes().ReplaceAllString(request.Query, "")).TrimSpace()
	asked.Query, asked.Threads = query.String(), true
	notes := []string{}
	if asked.Mode == search.Hybrid || asked.Mode == search.Vector {
		if why := ix.addQueryVector(ctx, repo, query, &asked); why != "" {
			notes = append(notes, "searched without vectors: "+why)
		}
	}
	var answer search.Answer
	state, err := ix.Read(ctx, repo, !request.NoFreshness, func(index *codeindex.Reader) (err error) {
		answer, err = search.Run(ctx, index, asked)
		return err
	})
	answer.Index, answer.Notes = state, notes
	return answer, err
}

func (r SearchRequest) check() (search.Request, error) {
	mode := cmp.Or(search.Mode(strings.ToLower(r.Mode)), search.Hybrid)
	limit, err := checkLimit(r.Limit, defaultResults)
	switch {
	case len(r.Query) > MaxQueryBytes:
		err = fault.New(fault.InputTooLarge, "the query is longer than %d KiB", MaxQueryBytes>>10).WithHint("paste only the message and the frames near it")
	case !slices.Contains([]search.Mode{search.Hybrid, search.Text, search.Symbol, search.Vector}, mode):
		err = fault.New(fault.Usage, "there is no search mode %.40q", r.Mode).WithHint("the modes are hybrid, text, symbol and vector")
	case r.Offset < 0:
		err = fault.New(fault.Usage, "the offset is %d, and cannot be negative", r.Offset)
	}
	return search.Request{Mode: mode, Offset: r.Offset, Limit: limit, Budget: r.Budget, Unfolded: r.NoFold, NoSuggestions: r.NoSuggestions}, err
}

func checkLimit(limit, byDefault int) (int, error) {
	if limit < 0 || limit > maxResults {
		return 0, fault.New(fault.Usage, "the limit is %d, and must be from 1 to %d", limit, maxResults)
	}
	return cmp.Or(limit, byDefault), nil
}

// repoToRead gives a repo that is not known the id 0, under which nothing is stored.
func (ix *Index) repoToRead(ctx context.Context, name string) (store.Repo, error) {
	repo, err := ix.store.Repo(ctx, name)
	if fault.Is(err, fault.NotFound) {
		return store.Repo{}, nil
	}
	return repo, err
}
