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
	// Learning reads the whole history, so doing it for each trial would take quadratic time.
	const growth = 8
	if all := *known == len(r.history.comments); *known == r.learned || !all && *known < r.learned+r.learned/growth {
		return nil
	}
	r.learned = *known
	return r.memory.Learn(ctx, r.Repo)
}

// replayRepeat asks whether one of the earlier comments that made the point is recalled.
func (r *run) replayRepeat(ctx context.Context, at int, earlier []int) error {
	h := r.history
	wanted := func(id string) bool {
		place, known := h.place[id]
		return known && slices.Contains(earlier, place)
	}
	nearest, err := r.find(ctx, h.change(at), VectorsOnly, citing(wanted))
	if err != nil {
		return err
	}
	ranked, err := r.find(ctx, h.change(at), Ranked, citing(wanted))
	if err != nil {
		return err
	}
	shown, offered, err := r.shownAndOffered(ctx, at)
	if err != nil {
		return err
	}
	replay := Replay{At: at, Repeats: true, Ranked: ranked != nil, Earlier: h.comments[earlier[len(earlier)-1]]}
	h.noteShown(&replay, shown, wanted)
	r.Repeats = append(r.Repeats, replay)

	scores, control := &r.Evidence.Experiment.Scores, &r.Evidence.Control
	scores.SamePoint.Add(replay.Shown)
	scores.SamePointRanked.Add(replay.Ranked)
	control.SamePoint.Add(nearest != nil)
	control.SamePointRanked.Add(nearest != nil)
	r.Offered.SamePoint.Add(offered.cites(wanted))
	if offered.cites(wanted) && !slices.ContainsFunc(offered.Precedents, citing(wanted)) {
		r.Offered.OnlyByRule++
	}
	return nil
}

// replayChange asks whether anything at all is shown, which is what a team would notice.
func (r *run) replayChange(ctx context.Context, at int, earlier []int) error {
	shown, offered, err := r.shownAndOffered(ctx, at)
	if err != nil {
		return err
	}
	replay := Replay{At: at, Repeats: len(earlier) > 0}
	r.history.noteShown(&replay, shown, func(string) bool { return true })
	r.Changes = append(r.Changes, replay)
	r.Evidence.Experiment.Spoke.Add(replay.Shown)
	r.Offered.Changes.Add(len(offered.Precedents) > 0)
	return nil
}

func (r *run) shownAndOffered(ctx context.Context, at int) (shown, offered Recalled, err error) {
	if shown, err = r.memory.Recall(ctx, r.Repo, r.history.change(at), Shown); err != nil {
		return shown, offered, err
	}
	offered, err = r.memory.Recall(ctx, r.Repo, r.history.change(at), Offered)
	return shown, offered, err
}

// noteShown records in a replay the first precedent, or else rule, that cites a wanted thread.
func (h history) noteShown(replay *Replay, shown Recalled, wanted func(sourceID string) bool) {
	if i := slices.IndexFunc(shown.Precedents, citing(wanted)); i >= 0 {
		p := shown.Precedents[i]
		replay.Shown, replay.Earlier, replay.Match = true, h.comments[h.place[p.SourceID]], p.Match
		return
	}
	for _, rule := range shown.Rules {
		if i := slices.IndexFunc(rule.SourceIDs, wanted); i >= 0 {
			replay.Shown, replay.Earlier = true, h.comments[h.place[rule.SourceIDs[i]]]
			replay.Rule, replay.Match.Matched = rule.Text, rule.Matched
			return
		}
	}
}

// change is the code that a comment was made on, as if it had just been written.
func (h history) change(at int) []diff.File {
	c := h.comments[at]
	return added(c.File, cmp.Or(c.Context, c.QuotedCode))
}
