// Command fit finds the weights of recall's model, and checks them on
// repositories that they were not fitted on.
//
//	go run ./pipeline/internal/recall/fit DSN QUERIES
//
// DSN names a database into which the history was backfilled with the local
// embedder. QUERIES is JSON Lines of {"repo", "diff", "relevant"}, where
// relevant lists the source ids of the earlier comments that made the same point.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"precedent/internal/config"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/recall"
	"precedent/store"
)

type question struct {
	Repo     string   `json:"repo"`
	Diff     string   `json:"diff"`
	Relevant []string `json:"relevant"`
}

// An example is one question's candidates, and which of them are relevant.
type example struct {
	repo       string
	candidates []*recall.Candidate
	relevant   map[*recall.Candidate]bool
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: fit DSN QUERIES")
		os.Exit(2)
	}
	examples, err := load(context.Background(), os.Args[1], os.Args[2])
	if err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
	const folds = 5
	crossValidate(examples, folds)
	report(examples, config.Default().Recall)

	model := fit(examples)
	fmt.Printf("\nvar Fitted = Model{Bias: %.2f, Weights: Signals{\n", model.Bias)
	for i, name := range recall.SignalNames {
		fmt.Printf("\t%s: %.2f,\n", name, model.Weights[i])
	}
	fmt.Println("}}")
}

func load(ctx context.Context, dsn, path string) ([]example, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	s, err := store.Open(ctx, dsn)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var examples []example
	for questions := json.NewDecoder(file); ; {
		var q question
		if err := questions.Decode(&q); errors.Is(err, io.EOF) {
			return examples, nil
		} else if err != nil {
			return nil, err
		}
		e, err := ask(ctx, s, q)
		if err != nil {
			return nil, fmt.Errorf("question %d: %w", len(examples)+1, err)
		}
		examples = append(examples, e)
	}
}

func ask(ctx context.Context, s *store.Store, q question) (example, error) {
	e := example{repo: q.Repo, relevant: map[*recall.Candidate]bool{}}
	repo, err := s.Repo(ctx, q.Repo)
	if err != nil {
		return e, err
	}
	local := embed.NewLocal(0)
	query := recall.Query{Embed: local.Embed, Withheld: func(string) bool { return false }}
	if query.Files, err = diff.Parse(strings.NewReader(q.Diff)); err != nil {
		return e, err
	}
	if query.Memory, err = s.Memory(ctx, repo, local.Space().Key, 0); err != nil {
		return e, err
	}
	if err := query.Weigh(ctx, func(c []*recall.Candidate) { e.candidates = append(e.candidates, c...) }); err != nil {
		return e, err
	}
	var ids []int64
	owners := map[int64]*recall.Candidate{}
	for _, c := range e.candidates {
		for _, raised := range c.Raised {
			ids, owners[raised.OccurrenceID] = append(ids, raised.OccurrenceID), c
		}
	}
	precedents, err := s.PrecedentsByID(ctx, repo, ids)
	for _, p := range precedents {
		if slices.Contains(q.Relevant, p.SourceID) {
			e.relevant[owners[p.OccurrenceID]] = true
		}
	}
	return e, err
}
