package web

import (
	"cmp"
	"net/http"
	"strings"

	"precedent/cmd/precedent/internal/render"
	"precedent/cmd/precedent/internal/request"
	"precedent/pipeline"
)

type codeSearch struct {
	chooser
	Query  string
	Answer pipeline.SearchAnswer
	// Answered is set once a search has run.
	Answered bool
	Next     string
}

func (s *Site) code(r *http.Request) (v view, err error) {
	page := codeSearch{Query: r.URL.Query().Get("query")}
	offset, bad := request.Number(r, "offset")
	if page.chooser, err = s.chooser(r); err != nil || bad != nil {
		return v, cmp.Or(bad, err)
	}
	v = view{page: "code", Title: "Code", Section: "code", Data: &page}
	if len(page.Repos) == 0 {
		return v, nil
	}
	page.Repo = cmp.Or(page.Repo, page.Repos[0].Name)
	if strings.TrimSpace(page.Query) == "" {
		return v, nil
	}
	// A page has room for every snippet, which an agent's context has not.
	const budget = 20_000
	page.Answer, err = s.pipeline.Search(r.Context(), pipeline.SearchRequest{
		Repo: page.Repo, Query: page.Query, Offset: offset, Budget: budget, NoSuggestions: true, NoFreshness: true,
	})
	page.Answered = err == nil
	if more := page.Answer.Page; more != nil && more.More {
		page.Next = pageAt(r, "offset", *more.NextOffset)
	}
	return v, err
}

// snippet lays out a result's lines, with the numbers that they have in the file.
func snippet(r pipeline.SearchResult) codeListing {
	const mostLines = 60
	l := listing(r.Snippet, 0, mostLines)
	number, folds := r.Line, r.Folded
	for i := range l.Lines {
		switch {
		case r.Outline:
		case len(folds) > 0 && folds[0].Line == number:
			l.Lines[i].Spans = []span{{"comment", "⋮ " + render.Count(folds[0].EndLine-number+1, "line")}}
			number, folds = folds[0].EndLine+1, folds[1:]
		default:
			l.Lines[i].Number = number
			number++
		}
	}
	return l
}
