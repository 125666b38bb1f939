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
	"fmt"
	"os"
	"slices"

	"precedent/internal/config"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/recall"
	"precedent/store"
)

// An example is one question's candidates, and which of them are relevant.
type example struct {
	repo       string
	candidates []*recall.Candidate
	relevant   map[*recall.Candidate]bool
	// foreign is set when the question's code was replaced by other repos'.
	foreign bool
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
	fmt.Printf("\nvar Fitted = Model{\n\tRelated: %s,\n\tKin: %s,\n}\n", source(model.Related), source(model.Kin))
}

func source(r recall.Regression) string {
	text := fmt.Sprintf("Regression{Bias: %.2f, Weights: Signals{\n", r.Bias)
	for i, name := range recall.SignalNames {
		if r.Weights[i] != 0 {
			text += fmt.Sprintf("\t\t%s: %.2f,\n", name, r.Weights[i])
		}
	}
	return text + "\t}}"
}

func load(ctx context.Context, dsn, path string) ([]example, error) {
	questions, err := readQuestions(path)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, dsn)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var examples []example
	for n, q := range append(questions, foreign(questions)...) {
		e, err := ask(ctx, s, q)
		if err != nil {
			return nil, fmt.Errorf("question %d: %w", n+1, err)
		}
		e.foreign = n >= len(questions)
		examples = append(examples, e)
	}
	return examples, nil
}

func ask(ctx context.Context, s *store.Store, q question) (example, error) {
	e := example{repo: q.Repo, relevant: map[*recall.Candidate]bool{}}
	repo, err := s.Repo(ctx, q.Repo)
	if err != nil {
		return e, err
	}
	local := embed.NewLocal(0)
	query := recall.Query{Files: q.files, Embed: local.Embed, Withheld: func(string) bool { return false }}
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
