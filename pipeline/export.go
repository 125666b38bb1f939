package pipeline

import (
	"context"
	"io"

	"precedent/internal/fault"
	"precedent/pipeline/internal/history"
	"precedent/store"
)

// Export streams a repo's history to w as "jsonl" or "csv": a record for each
// time that a finding was raised, with the rules among them. A backfill reads either back.
func (p *Pipeline) Export(ctx context.Context, name, format string, w io.Writer) error {
	if format != "jsonl" && format != "csv" {
		return fault.New(fault.Usage, "there is no export format %.20q", format).WithHint("use jsonl or csv")
	}
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return err
	}
	var out *history.Writer
	begin := func(rules []store.Rule) { out = history.NewWriter(w, format == "csv", repo.Name, rules) }
	if err := p.store.RulesAndThreads(ctx, repo, begin, func(t store.Thread) error { return out.Write(t) }); err != nil {
		return err
	}
	return out.Flush()
}
