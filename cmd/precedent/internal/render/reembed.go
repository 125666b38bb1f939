package render

import (
	"precedent/internal/money"
	"precedent/pipeline"
	"precedent/store"
)

// Reembedding adds what `reembed` did, or would do.
func Reembedding(p *Page, r pipeline.Reembedding) {
	if len(r.Repos) == 0 {
		p.Line("Nothing to move: no vector is outside %s.", r.Space)
		return
	}
	if e := r.Estimate; e != nil {
		p.Line("Would move %s in %s to %s: about %s, %s.",
			Count(e.Findings, "finding"), Count(len(r.Repos), "repo"), r.Space, Count(e.Tokens, "token"), money.Dollars(e.USD))
		if e.CodeVectors > 0 {
			p.Line("That leaves out %s of code search, which would follow.", Count(e.CodeVectors, "vector"))
		}
		return
	}
	for _, repo := range r.Repos {
		moved := Count(repo.Embedded, "finding")
		switch repo.Status {
		case store.Done:
			p.Line("%s: moved %s to %s.", Bold.Of(repo.Repo), moved, r.Space)
		case store.Paused:
			p.Line("%s: %s after %s; the old vectors still serve.", Bold.Of(repo.Repo), Yellow.Of("paused"), moved)
			p.cause(repo.Error)
		case store.Failed:
			p.Line("%s: %s after %s; the old vectors still serve.", Bold.Of(repo.Repo), Red.Of("failed"), moved)
		default:
			p.Line("%s: queued as task %d; `precedent status` shows its progress.", Bold.Of(repo.Repo), repo.TaskID)
		}
		if repo.CodeTaskID != 0 {
			p.Line("  The vectors of code search are moved by an index task; `precedent status` shows it.")
		}
		if repo.Rejected > 0 {
			p.Line("  %s got no new vector: rejected by the provider, or in a never-send file.", Count(repo.Rejected, "finding"))
		}
	}
}
