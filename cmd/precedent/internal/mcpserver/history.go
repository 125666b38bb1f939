package mcpserver

import (
	"context"

	"precedent/internal/finding"
	"precedent/pipeline"
)

type historyInput struct {
	inRepo
	Query   string `json:"query" jsonschema:"a few words or names; also a phrase in double quotes, @login, path:207, or #12 for a pull request"`
	Outcome string `json:"outcome,omitempty" jsonschema:"accepted, dismissed or unknown; by default any"`
	Limit   int    `json:"limit,omitempty" jsonschema:"threads on the page; 10 by default"`
	Offset  int    `json:"offset,omitempty" jsonschema:"threads to skip"`
}

func (t Tools) history(ctx context.Context, repo string, in historyInput) (any, error) {
	query := pipeline.FindingsQuery{Repo: repo, Text: in.Query, Outcome: finding.Outcome(in.Outcome), Limit: in.Limit}
	found, err := t.Pipeline.History(ctx, pipeline.HistoryRequest{Query: query, Offset: in.Offset})
	if err != nil {
		return nil, err
	}
	return historyPage{found, in.Offset}, nil
}

// historyPage keeps its offset, by which bounded mends next_offset when it drops threads.
type historyPage struct {
	pipeline.History
	Offset int `json:"offset"`
}
