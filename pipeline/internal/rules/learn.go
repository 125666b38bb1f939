package rules

import (
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// Progress is what learning has done so far.
type Progress struct {
	// Judged counts the threads that were new or had changed, and Distilled those that a model read.
	Judged    int `json:"judged"`
	Distilled int `json:"distilled"`
	// Rules counts those in use, and Patterns those of them that have a pattern.
	Rules    int `json:"rules"`
	Patterns int `json:"patterns"`
	// Waiting says why work is left, and what to do next.
	Waiting *fault.Error `json:"waiting"`
}

// cursor is how far a learning task has come. Its steps run in this order.
type cursor struct {
	// Followed is set once each thread has been looked for in the code index. Path is the last file done.
	Followed bool   `json:"followed"`
	Path     string `json:"path"`
	// IdiomsMarked is set once each flagged line has been compared with all the merged code.
	IdiomsMarked bool `json:"idioms_marked"`
	// Saved is set while the stored rules reflect every judgement.
	Saved bool `json:"saved"`
	// Read is set once a model has read each thread. ThreadID is the last done.
	Read     bool  `json:"read"`
	ThreadID int64 `json:"thread_id"`
	Merged   bool  `json:"merged"`
	// Steps counts commits, so that a slice which only judged still shows as having moved.
	Steps int `json:"steps"`
}

// learning is one slice of a learning task.
type learning struct {
	Book
	slice.Slice
	cursor   cursor
	progress Progress
}

// Learn takes a learning task as far as the slice allows. The rules that need
// no model are saved before any is called, so a ceiling or an outage delays only the better ones.
func (b Book) Learn(ctx context.Context, s slice.Slice) (done bool, err error) {
	l := &learning{Book: b, Slice: s}
	if err := s.Resume(new(struct{}), &l.cursor, &l.progress); err != nil {
		return false, err
	}
	for err == nil && !done {
		switch at := &l.cursor; {
		case !at.Followed:
			err = l.follow(ctx)
		case !at.IdiomsMarked:
			err = l.markIdioms(ctx)
		case !at.Saved:
			err = l.judgeAndSave(ctx)
		case b.Config.Rules.Distil && !at.Read:
			err = l.read(ctx)
		case b.Config.Rules.Distil && !at.Merged:
			err = l.merge(ctx)
		default:
			done = true
		}
		if s.Due() {
			break
		}
	}
	return done, err
}

// commit runs fn, and saves the cursor and the progress that it leaves. If that
// fails the slice must end, as they are then ahead of the database.
func (l *learning) commit(ctx context.Context, fn func(*store.Tx) error) error {
	return l.Store.Write(ctx, l.Fence, func(tx *store.Tx) error {
		if err := fn(tx); err != nil {
			return err
		}
		l.cursor.Steps++
		return tx.SaveTask(ctx, l.Task.ID, l.cursor, l.progress)
	})
}

func (l *learning) saveCursor(ctx context.Context) error {
	return l.commit(ctx, func(*store.Tx) error { return nil })
}

// follow looks in the code index for what became of the threads' flagged lines.
func (l *learning) follow(ctx context.Context) error {
	var files []store.PathThreads
	indexed, err := l.Store.CodeIndexed(ctx, l.Fence.Repo)
	if indexed {
		files, err = l.Store.ThreadsByPath(ctx, l.Fence.Repo, l.cursor.Path)
	}
	for err == nil && len(files) > 0 {
		n := 0
		for threads := 0; n < len(files) && threads < pageSize; n++ {
			threads += len(files[n].IDs)
		}
		if err = l.followFiles(ctx, files[:n]); l.Due() {
			return err
		}
		files = files[n:]
	}
	if err != nil {
		return err
	}
	l.cursor.Followed = true
	// This task does all that an earlier one has left, so those that wait at a ceiling do not pile up.
	return l.commit(ctx, func(tx *store.Tx) error { return tx.EndWaitingTasks(ctx, l.Task) })
}

func (l *learning) followFiles(ctx context.Context, files []store.PathThreads) error {
	var ids []int64
	var paths []string
	for _, file := range files {
		ids, paths = append(ids, file.IDs...), append(paths, file.Path)
	}
	threads, err := l.Store.JudgedByID(ctx, l.Fence.Repo, ids)
	if err != nil {
		return err
	}
	onPath := map[string][]store.Judged{}
	for _, t := range threads {
		onPath[t.File] = append(onPath[t.File], t)
	}
	var changed []store.Judged
	err = l.eachFile(ctx, l.Fence.Repo, paths, func(path string, code scrub.Text) {
		changed = append(changed, memory.FollowInFile(onPath[path], code)...)
	})
	if err != nil {
		return err
	}
	l.cursor.Path = paths[len(paths)-1]
	return l.commit(ctx, func(tx *store.Tx) error { return tx.SetSequels(ctx, changed) })
}

// judgeAndSave judges some threads or, when none is left, learns the rules.
func (l *learning) judgeAndSave(ctx context.Context) error {
	judged := 0
	err := l.commit(ctx, func(tx *store.Tx) (err error) {
		judged, err = memory.JudgeSome(ctx, tx)
		if !l.cursor.Read {
			l.progress.Judged += judged
		}
		return err
	})
	if err != nil || judged > 0 {
		return err
	}
	found, err := l.draft(ctx, l.Fence.Repo)
	if err != nil {
		return err
	}
	return l.commit(ctx, func(tx *store.Tx) error { return l.save(ctx, tx, found) })
}

// save stores nothing if a verdict was purged meanwhile, as any of the drafts
// may repeat it. The rules are then learned again.
func (l *learning) save(ctx context.Context, tx *store.Tx, found learned) error {
	if whole, err := tx.HasVerdicts(ctx, found.distilled); err != nil || !whole {
		return err
	}
	stored, err := tx.Rules(ctx, "")
	if err != nil {
		return err
	}
	if err := tx.SetFlawPatterns(ctx, flawPatterns(found.drafts, stored)); err != nil {
		return err
	}
	put, gone := reconcile(tx.Repo.Name, stored, slices.DeleteFunc(found.drafts, func(d *Draft) bool { return d.alone }))
	for i, r := range put {
		if t := found.retested[r.ID]; t != nil && t.pattern == (pattern{r.Pattern, r.Unless}) {
			put[i].Backtest = &t.result
		}
	}
	active := slices.DeleteFunc(slices.Clone(put), isRetired)
	l.progress.Rules = len(active)
	l.progress.Patterns = len(slices.DeleteFunc(active, func(r store.Rule) bool { return r.Pattern == "" }))
	l.cursor.Saved = true
	return tx.PutRules(ctx, put, gone)
}

// flawPatterns returns what is kept of the points of one pull request: each
// pattern that passed, with its clearest thread. A retired point leaves none.
func flawPatterns(drafts []*Draft, stored []store.Rule) (kept []store.FlawPattern) {
	retired := matchUp(slices.DeleteFunc(slices.Clone(stored), func(r store.Rule) bool { return !isRetired(r) }), drafts)
	for _, d := range drafts {
		if d.alone && d.Pattern != "" && retired[d] == nil {
			kept = append(kept, store.FlawPattern{OccurrenceID: d.Sources[0].OccurrenceID, Pattern: d.Pattern, Unless: d.Unless, Paths: d.Paths})
		}
	}
	return kept
}
