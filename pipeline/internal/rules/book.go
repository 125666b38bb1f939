package rules

import (
	"context"
	"slices"
	"strings"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/together"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/indexing"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

// Book keeps the rules of every repo. It is safe for concurrent use.
type Book struct {
	Config *config.Config
	Store  *store.Store
	Index  *indexing.Index
	Models *models.Models
}

// pageSize is how many threads are read at once.
const pageSize = 1000

// eachThread visits the repo's threads, but for those on never-send files.
func (b Book) eachThread(ctx context.Context, repo store.Repo, visit func(*store.Judged)) error {
	return readThreads(ctx, b, repo, func(*store.Judged) bool { return true }, func(t *store.Judged, _ bool) { visit(t) })
}

// readThreads is eachThread with a first step, read, which runs on every
// processor. The next page is fetched and read while one is visited, in order.
func readThreads[T any](ctx context.Context, b Book, repo store.Repo, read func(*store.Judged) T, visit func(*store.Judged, T)) error {
	var visiting together.Group
	defer visiting.Wait()
	for after := int64(0); ; {
		page, err := b.Store.JudgedAfter(ctx, repo, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].ID
		results, allowed := make([]T, len(page)), make([]bool, len(page))
		together.Each(len(page), func(i int) {
			if allowed[i] = !b.Config.Privacy.Withholds(page[i].File); allowed[i] {
				results[i] = read(&page[i])
			}
		})
		visiting.Wait()
		visiting.Go(func() {
			for i := range page {
				if allowed[i] {
					visit(&page[i], results[i])
				}
			}
		})
	}
}

// learned is what one pass over a repo's threads came to.
type learned struct {
	drafts []*Draft
	// retested are the patterns that people have settled on, by the ids of their rules.
	retested map[string]*trial
	// distilled are the threads whose verdicts went into it.
	distilled []int64
}

// draft learns the repo's rules from all its threads, and backtests their patterns.
func (b Book) draft(ctx context.Context, repo store.Repo) (l learned, err error) {
	history := NewHistory()
	err = readThreads(ctx, b, repo, readSource, func(t *store.Judged, s *source) {
		if t.Verdict.Digest != "" {
			l.distilled = append(l.distilled, t.ID)
		}
		history.add(s)
	})
	if err != nil {
		return l, err
	}
	_, points, err := b.lessons(ctx, repo)
	if err != nil {
		return l, err
	}
	if l.drafts, err = history.Drafts(ctx, points); err != nil {
		return l, err
	}
	// One pull request makes no rule, but a flaw that the merged code never has is known wherever it comes back.
	if indexed, err := b.Store.CodeIndexed(ctx, repo); err != nil {
		return l, err
	} else if !indexed {
		l.drafts = slices.DeleteFunc(l.drafts, func(d *Draft) bool { return d.alone })
	}
	tried := make([]trials, len(l.drafts))
	together.Each(len(tried), func(i int) { tried[i] = l.drafts[i].trials() })
	all := slices.Concat(tried...)
	if l.retested, err = b.decidedTrials(ctx, repo); err != nil {
		return l, err
	}
	for _, t := range l.retested {
		all = append(all, t)
	}
	if err := b.backtest(ctx, repo, all); err != nil {
		return l, err
	}
	for i, d := range l.drafts {
		d.choose(tried[i])
	}
	return l, nil
}

// lessons returns what a model has made of the repo, but for the lessons of
// never-send files and the points that were worded from any of those.
func (b Book) lessons(ctx context.Context, repo store.Repo) ([]store.Lesson, map[int64]store.Point, error) {
	all, err := b.Store.Lessons(ctx, repo)
	if err != nil {
		return nil, nil, err
	}
	points, err := b.Store.Points(ctx, repo)
	var kept []store.Lesson
	for _, lesson := range all {
		if b.Config.Privacy.Withholds(lesson.Path) {
			delete(points, lesson.Point)
		} else {
			kept = append(kept, lesson)
		}
	}
	return kept, points, err
}

func (d *Draft) trials() (all trials) {
	flaws := make([]judge.Flaw, len(d.sources))
	for i, s := range d.sources {
		flaws[i] = s.Flaw
	}
	for _, p := range d.patterns {
		t := newTrial(p, d.Paths, flaws)
		t.habit, t.alone, t.stated = slices.Contains(d.habits, p), d.alone, d.stated
		all = append(all, t)
	}
	return all
}

// choose keeps the pattern that passed with the most flagged lines. If none
// passed, the rule stays as prose, with the backtest of the one that came nearest.
func (d *Draft) choose(tried trials) {
	for _, t := range tried {
		r := &t.result
		if d.Backtest != nil && (d.Backtest.Passed && !r.Passed || d.Backtest.Passed == r.Passed && d.Backtest.Flagged >= r.Flagged) {
			continue
		}
		if d.Backtest = r; r.Passed {
			d.Pattern, d.Unless = t.text, t.unless
		}
	}
}

// decidedTrials are of the patterns that people have settled on, by the ids of
// their rules. Such a pattern stays whatever comes of it, but its figures are kept fresh.
func (b Book) decidedTrials(ctx context.Context, repo store.Repo) (map[string]*trial, error) {
	stored, err := b.Store.Rules(ctx, repo, "")
	all := map[string]*trial{}
	for _, r := range stored {
		if err == nil && !r.DecidedAt.IsZero() && r.Pattern != "" && r.Status != finding.Retired {
			all[r.ID], err = b.personsTrial(ctx, repo, r)
		}
	}
	return all, err
}

func (b Book) personsTrial(ctx context.Context, repo store.Repo, r store.Rule) (*trial, error) {
	var ids []int64
	for _, s := range r.Sources {
		ids = append(ids, s.OccurrenceID)
	}
	threads, err := b.Store.JudgedByID(ctx, repo, ids)
	flaws := make([]judge.Flaw, len(threads))
	for i := range threads {
		flaws[i] = judge.FlawOf(&threads[i].Thread)
	}
	t := newTrial(pattern{r.Pattern, r.Unless}, r.Paths, flaws)
	t.byPerson = true
	return t, err
}

// backtest concludes the trials. Those that fit their sources meet the merged
// code: the index, or else the unflagged lines that the threads quote.
func (b Book) backtest(ctx context.Context, repo store.Repo, all trials) error {
	fitting := slices.DeleteFunc(slices.Clone(all), func(t *trial) bool { return !t.fitsSources() })
	indexed, err := b.Store.CodeIndexed(ctx, repo)
	switch {
	case err != nil || len(fitting) == 0:
	case indexed:
		err = b.eachFile(ctx, repo, nil, func(path string, code scrub.Text) { fitting.read(path, code.String()) })
	default:
		err = b.readQuoted(ctx, repo, fitting)
	}
	for _, t := range all {
		t.conclude(indexed)
	}
	return err
}

func (b Book) readQuoted(ctx context.Context, repo store.Repo, fitting trials) error {
	// Threads on one passage quote the same lines, and one's flagged line is another's context.
	flagged, quoted := map[string]bool{}, map[string]map[string]bool{}
	flaggedLines := func(t *store.Judged) []string { return judge.FlawOf(&t.Thread).Lines }
	err := readThreads(ctx, b, repo, flaggedLines, func(t *store.Judged, lines []string) {
		for _, line := range lines {
			flagged[line] = true
		}
		if quoted[t.File] == nil {
			quoted[t.File] = map[string]bool{}
		}
		for line := range strings.SplitSeq(t.Context.String(), "\n") {
			quoted[t.File][line] = true
		}
	})
	for path, lines := range quoted {
		var code strings.Builder
		for line := range lines {
			if !flagged[line] {
				code.WriteString(line + "\n")
			}
		}
		fitting.read(path, strings.TrimSuffix(code.String(), "\n"))
	}
	return err
}

// eachFile visits the indexed files that have one of the paths, or all that people wrote for nil.
func (b Book) eachFile(ctx context.Context, repo store.Repo, paths []string, visit func(path string, code scrub.Text)) error {
	paths = slices.Sorted(slices.Values(paths))
	_, err := b.Index.Read(ctx, repo, false, func(r *codeindex.Reader) error {
		var files []int
		for i, f := range r.Files {
			if _, wanted := slices.BinarySearch(paths, f.Path); wanted || paths == nil && f.Traits&codeindex.Generated == 0 {
				files = append(files, i)
			}
		}
		const filesAtOnce = 64
		for some := range slices.Chunk(files, filesAtOnce) {
			texts, err := r.Whole(ctx, some)
			if err != nil {
				return err
			}
			for i, file := range some {
				visit(r.Files[file].Path, texts[i])
			}
		}
		return nil
	})
	return err
}
