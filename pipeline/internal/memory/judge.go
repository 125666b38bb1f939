package memory

import (
	"context"
	"slices"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/together"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/distil"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/outcome"
	"precedent/store"
)

// JudgeSome judges some of the threads that are new, have changed, or were
// judged by an earlier version. It returns how many: 0 when none is left.
func JudgeSome(ctx context.Context, tx *store.Tx) (int, error) {
	const batchSize = 1000
	threads, err := tx.Unjudged(ctx, judge.Version, batchSize)
	if err != nil {
		return 0, err
	}
	together.Each(len(threads), func(i int) { judgeThread(&threads[i]) })
	return len(threads), tx.SetJudgements(ctx, threads, judge.Version)
}

// judgeThread prefers a model's verdict on the thread as it stands. Neither
// changes an outcome that a file stated or a person corrected.
func judgeThread(t *store.Judged) {
	current := t.Verdict.Kind != "" && t.Verdict.Digest == distil.Digest(&t.Thread)
	if t.OutcomeSource == store.FromThread {
		outcome.Judge(&t.Thread)
		// A model reads only words, so it cannot know better where there are none.
		if current && t.Verdict.Outcome != finding.Unknown && len(t.Replies) > 0 && !t.Applied {
			outcome.Impose(&t.Thread, t.Verdict.Outcome)
		}
	}
	if t.Kind = t.Verdict.Kind; !current {
		t.Kind = judge.Read(&t.Thread).Kind
	}
}

// Settle reads from the final diff of a merged pull request what became of its
// threads' flagged lines, and brings their outcomes up to date. It must not be
// called for one that is open, or was closed unmerged.
func Settle(ctx context.Context, tx *store.Tx, pr int, mergedAt time.Time, final []diff.File) error {
	threads, err := tx.PullThreads(ctx, pr)
	if err != nil {
		return err
	}
	var ids []string
	for i := range threads {
		t := &threads[i]
		t.Sequel = finding.Sequel{}
		// The diff cannot have answered a comment that came after the merge.
		if mergedAt.IsZero() || !t.CreatedAt.After(mergedAt) {
			t.Sequel = sequelInDiff(&t.Thread, final)
		}
		t.Sequel.Merged = true
		t.Applied = t.Applied || judge.Adopts(&t.Thread)
		ids = append(ids, t.SourceID)
	}
	if err := tx.SetSequels(ctx, threads); err != nil {
		return err
	}
	return tx.Rejudge(ctx, ids, outcome.Judge)
}

func sequelInDiff(t *store.Thread, final []diff.File) finding.Sequel {
	at := slices.IndexFunc(final, func(f diff.File) bool { return f.Path == t.File || f.OldPath == t.File })
	if at < 0 {
		return finding.Sequel{} // The forge may have left the file out.
	}
	var merged, removed []scrub.Text
	for _, hunk := range final[at].Hunks {
		for _, line := range hunk.Lines {
			if line.Op == diff.Removed {
				removed = append(removed, line.Text)
			} else {
				merged = append(merged, line.Text)
			}
		}
	}
	sequel := judge.NewCode(merged).Follow(t)
	if sequel.Fate == finding.Changed && judge.NewCode(removed).HasFlagged(t) {
		return finding.Sequel{} // The comment may be about their very removal.
	}
	return sequel
}

// FollowInFile reads from a file of the code index what became of the threads
// on it, and returns those of which that is news.
func FollowInFile(threads []store.Judged, file scrub.Text) (changed []store.Judged) {
	code := judge.NewCode(file.Lines())
	for _, t := range threads {
		before, applied := t.Sequel, t.Applied
		t.Sequel = code.Follow(&t.Thread)
		t.Sequel.Merged = t.Sequel.Fate != "" && code.HoldsPull(&t.Thread)
		// A suggestion to put the old line back stands in the code even if the pull request was never merged.
		t.Applied = applied || judge.Adopts(&t.Thread) && (t.Sequel.Merged || t.Outdated)
		if t.Sequel.Fate == finding.Changed && !t.Sequel.Merged && !t.Applied && t.Outcome != finding.Accepted {
			t.Sequel = finding.Sequel{}
		}
		if t.Sequel != before || t.Applied != applied {
			changed = append(changed, t)
		}
	}
	return changed
}
