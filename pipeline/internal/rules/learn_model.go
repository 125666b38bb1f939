package rules

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"precedent/pipeline/internal/distil"
	"precedent/pipeline/internal/models"
	"precedent/store"
)

func (b Book) distiller(repo store.Repo) distil.Distiller {
	return distil.Distiller{Chat: b.Models.Chat(repo, b.Models.Account(models.Rules)), MaxInputTokens: b.Config.Review.MaxInputTokens}
}

const (
	callsAtOnce = 4
	// saveWithin bounds the saving of an answer that came as the job was stopped. It has been paid for.
	saveWithin = 5 * time.Second
)

// read has the model judge the next few batches of the threads that it has not seen.
func (l *learning) read(ctx context.Context) error {
	var unread []store.Judged
	after := l.cursor.ThreadID
	for len(unread) == 0 {
		page, err := l.Store.JudgedAfter(ctx, l.Fence.Repo, after, callsAtOnce*distil.BatchSize)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			l.cursor.Read = true
			return l.saveCursor(ctx)
		}
		after = page[len(page)-1].ID
		unread = slices.DeleteFunc(page, func(t store.Judged) bool { return l.Config.Privacy.Withholds(t.File) || !distil.Unread(&t) })
	}

	d := l.distiller(l.Fence.Repo)
	var saving sync.Mutex
	save := func(judged []store.Judged) error {
		saving.Lock()
		defer saving.Unlock()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
		defer cancel()
		l.progress.Distilled += len(judged)
		return l.commit(ctx, func(tx *store.Tx) error { return tx.PutVerdicts(ctx, judged) })
	}
	// One call's failure does not cancel the others, whose answers are paid for either way.
	var calls errgroup.Group
	batches, _, _ := d.Batches(unread)
	for _, batch := range first(batches, callsAtOnce) {
		calls.Go(func() error { return d.Judge(ctx, batch, save) })
	}
	if err := calls.Wait(); err != nil || len(batches) > callsAtOnce {
		return err
	}
	l.cursor.ThreadID = after
	return l.saveCursor(ctx)
}

// merge has the model compare some new lessons with the rest. After the last, the rules are learned again.
func (l *learning) merge(ctx context.Context) error {
	repo, d := l.Fence.Repo, l.distiller(l.Fence.Repo)
	lessons, points, err := l.lessons(ctx, repo)
	if err != nil {
		return err
	}
	var ids []int64
	var earlier []store.Lesson
	for _, lesson := range lessons {
		if lesson.Compared {
			earlier = append(earlier, lesson)
		} else {
			ids = append(ids, lesson.OccurrenceID)
		}
	}
	if len(ids) == 0 {
		l.cursor.Merged, l.cursor.Saved = true, false
		return l.saveCursor(ctx)
	}
	fresh, err := l.Store.JudgedByID(ctx, repo, first(ids, d.NewAtOnce()))
	if err != nil || len(fresh) == 0 {
		return err
	}
	merged, err := d.Merge(ctx, fresh, earlier, points)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
	defer cancel()
	return l.commit(ctx, func(tx *store.Tx) error { return tx.PutPoints(ctx, merged.Compared, merged.Points, merged.Members) })
}

// Estimate is what learning would take.
type Estimate struct {
	Threads int `json:"threads"`
	// The rest is 0 unless a model distils. ToDistil counts the threads that it has not read.
	ToDistil     int     `json:"to_distil"`
	Calls        int     `json:"calls"`
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	USD          float64 `json:"usd"`
	MaxUSDPerDay float64 `json:"max_usd_per_day"`
}

// Estimate calls no model, and stores nothing.
func (b Book) Estimate(ctx context.Context, repo store.Repo) (e Estimate, err error) {
	d := b.distiller(repo)
	var unread []store.Judged
	unmerged := 0
	count := func() {
		batches, input, output := d.Batches(unread)
		e.ToDistil, e.Calls = e.ToDistil+len(unread), e.Calls+len(batches)
		e.InputTokens, e.OutputTokens, unread = e.InputTokens+input, e.OutputTokens+output, nil
	}
	err = b.eachThread(ctx, repo, func(t *store.Judged) {
		switch e.Threads++; {
		case !b.Config.Rules.Distil:
		case distil.Unread(t):
			unread = append(unread, *t)
		case !t.Verdict.Lesson.IsZero() && !t.Verdict.Compared:
			unmerged++
		}
		if len(unread) == pageSize {
			count()
		}
	})
	count()
	// About one thread in three holds a lesson, and those are sent again to be merged.
	calls, input, output := d.MergeTokens(unmerged + e.ToDistil/3)
	e.Calls, e.InputTokens, e.OutputTokens = e.Calls+calls, e.InputTokens+input, e.OutputTokens+output
	prices := b.Config.Review
	e.USD = (float64(e.InputTokens)*prices.USDPerMillionInputTokens + float64(e.OutputTokens)*prices.USDPerMillionOutputTokens) / 1e6
	e.MaxUSDPerDay = b.Config.Rules.MaxUSDPerDay
	return e, err
}
