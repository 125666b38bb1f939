package pipeline

import (
	"context"

	"precedent/pipeline/internal/indexing"
	"precedent/pipeline/internal/search"
)

// The requests and answers of Search, Symbol and Refs.
type (
	// SearchRequest is a question about a repo's code.
	SearchRequest = indexing.SearchRequest
	// SymbolRequest asks where a name is defined.
	SymbolRequest = indexing.SymbolRequest
	// RefsRequest asks where a name is used.
	RefsRequest = indexing.RefsRequest
	// SearchAnswer is one page of a search.
	SearchAnswer = search.Answer
	// SearchResult is a run of lines that answers a search.
	SearchResult = search.Result
	// SymbolAnswer lists definitions.
	SymbolAnswer = search.Definitions
	// RefsAnswer lists where a name is used.
	RefsAnswer = search.References
	// IndexState says whether a code index exists, and how fresh it is.
	IndexState = search.State
)

// MaxQueryBytes is the limit of a search's query: room for a long stack trace.
const MaxQueryBytes = indexing.MaxQueryBytes

// Search ranks a repo's code against a query. For a repo with no index, the
// answer is empty and says so. It enqueues nothing.
func (p *Pipeline) Search(ctx context.Context, request SearchRequest) (SearchAnswer, error) {
	return p.index.Search(ctx, request)
}

// Symbol looks up definitions by name.
func (p *Pipeline) Symbol(ctx context.Context, request SymbolRequest) (SymbolAnswer, error) {
	return p.index.Symbol(ctx, request)
}

// Refs lists the calls of a function, or the uses of anything else.
func (p *Pipeline) Refs(ctx context.Context, request RefsRequest) (RefsAnswer, error) {
	return p.index.Refs(ctx, request)
}
