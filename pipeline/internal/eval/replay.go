package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"precedent/internal/finding"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/diff"
)

// replay grows the memory in time order. A later comment is not filtered out
// of an answer: it is not there yet, so it cannot sway the ranking either.
func (r *run) replay(ctx context.Context, _ []finding.Occurrence) error {
	h, labels := r.history, samePoints(r.history)
	r.Evidence.Labels.Method, r.Evidence.Labels.Digest = LabelMethod, admission.Digest(labels)
	var repeats, changes []int
	for i, earlier := range labels {
		if h.visible[i] == 0 || h.comments[i].QuotedCode.TrimSpace().IsZero() {
			continue
		}
		if changes = append(changes, i); len(earlier) > 0 {
			repeats = append(repeats, i)
			r.Evidence.Labels.Pairs += len(earlier)
		}
	}

	type trial struct {
		at  int
		try func(ctx context.Context, at int, earlier []int) error
	}
	var trials []trial
	for _, at := range spread(repeats, r.Plan.MaxReplays) {
		trials = append(trials, trial{at, r.replayRepeat})
	}
	for _, at := range spread(changes, r.Plan.MaxChanges) {
		trials = append(trials, trial{at, r.replayChange})
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return h.visible[a.at] - h.visible[b.at] })
	known := 0
	for _, t := range trials {
		if err := r.remember(ctx, &known, h.visible[t.at]); err != nil {
			return err
		}
		if err := t.try(ctx, t.at, labels[t.at]); err != nil {
			return err
		}
	}
	return r.remember(ctx, &known, len(h.comments))
}

const rememberBatch = 256

func (r *run) remember(ctx context.Context, known *int, upTo int) error {
	for batch := range slices.Chunk(r.history.comments[*known:upTo], rememberBatch) {
		r.Progress(fmt.Sprintf("replaying comment %d of %d", *known+1, len(r.history.comments)))
		if err := r.memory.Remember(ctx, r.Repo, batch); err != nil {
			return err
		}
		*known += len(batch)
	}
	return nil
}

// replayRepeat asks whether one of the earlier comments that made the point is recalled.
func (r *run) replayRepeat(ctx context.Context, at int, earlier []int) error {
	h := r.history
	replay := Replay{At: at, Repeats: true, Earlier: h.comments[earlier[len(earlier)-1]]}
	var found [VectorsOnly + 1]bool
	for _, how := range []Ranking{VectorsOnly, Ranked, Shown} {
		precedent, err := r.find(ctx, h.change(at), how, func(p finding.Precedent) bool {
			return slices.Contains(earlier, h.place[p.SourceID])
		})
		if err != nil {
			return err
		}
		if found[how] = precedent != nil; found[how] && how != VectorsOnly {
			replay.Earlier, replay.Match = h.comments[h.place[precedent.SourceID]], precedent.Match
		}
	}
	replay.Shown, replay.Ranked = found[Shown], found[Ranked]
	r.Repeats = append(r.Repeats, replay)
	scores, control := &r.Evidence.Experiment.Scores, &r.Evidence.Control
	scores.SamePoint.Add(found[Shown])
	scores.SamePointRanked.Add(found[Ranked])
	control.SamePoint.Add(found[VectorsOnly])
	control.SamePointRanked.Add(found[VectorsOnly])
	return nil
}

// replayChange asks whether anything at all is shown, which is what a team would notice.
func (r *run) replayChange(ctx context.Context, at int, earlier []int) error {
	h := r.history
	best, err := r.find(ctx, h.change(at), Shown, func(finding.Precedent) bool { return true })
	r.Evidence.Experiment.Spoke.Add(best != nil)
	replay := Replay{At: at, Shown: best != nil, Repeats: len(earlier) > 0}
	if best != nil {
		replay.Earlier, replay.Match = h.comments[h.place[best.SourceID]], best.Match
	}
	r.Changes = append(r.Changes, replay)
	return err
}

// change is the code that a comment was made on, as if it had just been written.
func (h history) change(at int) []diff.File {
	c := h.comments[at]
	return added(c.File, cmp.Or(c.Context, c.QuotedCode))
}
