package pipeline

import (
	"context"
	"io"

	"precedent/internal/fault"
	"precedent/pipeline/internal/history"
	"precedent/store"
)

// Export streams a repo's history to w as "jsonl" or "csv": a record for each
// time that a finding was raised. A backfill reads either back.
func (p *Pipeline) Export(ctx context.Context, name, format string, w io.Writer) error {
	if format != "jsonl" && format != "csv" {
		return fault.New(fault.Usage, "there is no export format %.20q", format).WithHint("use jsonl or csv")
	}
	repo, err := p.store.Repo(ctx, name)
	if err != nil {
		return err
	}
	out := history.NewWriter(w, format == "csv")
	if err := p.store.EachThread(ctx, repo, func(t store.Thread) error { return out.Write(repo.Name, t) }); err != nil {
		return err
	}
	return out.Flush()
}
