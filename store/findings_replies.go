package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// Reply is a stored reply.
type Reply struct {
	finding.Reply
	// UpdatedAt is when its source last changed it, if the source says.
	UpdatedAt time.Time `json:"updated_at,omitzero"`
}

// DropReplies removes replies from a thread that is yet to be stored, with any
// note that may have been taken from them. It reports whether there were any.
func (t *Thread) DropReplies(drop func(Reply) bool) bool {
	var kept []Reply
	for _, reply := range t.Replies {
		firstLine, _, _ := strings.Cut(strings.TrimSuffix(t.OutcomeNote.String(), "…"), "\n")
		if !drop(reply) {
			kept = append(kept, reply)
		} else if strings.Contains(reply.Body.String(), firstLine) {
			t.OutcomeNote = scrub.Text{}
		}
	}
	dropped := len(kept) < len(t.Replies)
	t.Replies = kept
	return dropped
}

type replyKey struct{ thread, id string }

// PutReplies adds or updates replies, whether or not their threads are stored
// yet, and returns what became of each.
func (t *Tx) PutReplies(ctx context.Context, replies []Reply) ([]Change, error) {
	if len(replies) == 0 {
		return nil, nil
	}
	if err := t.lockThreads(ctx); err != nil {
		return nil, err
	}
	threadIDs := pluck(replies, func(r Reply) string { return r.ThreadID })
	tombstones, err := t.tombstones(ctx, append(threadIDs, pluck(replies, func(r Reply) string { return r.SourceID })...))
	if err != nil {
		return nil, err
	}
	// One statement cannot write a row twice.
	newest := map[replyKey]Reply{}
	changes := make([]Change, len(replies))
	for i, r := range replies {
		if tombstones.forbid(r.Author, r.CreatedAt, r.ThreadID, r.SourceID) {
			continue
		}
		changes[i] = Unchanged
		if key := (replyKey{r.ThreadID, r.SourceID}); !r.UpdatedAt.Before(newest[key].UpdatedAt) {
			newest[key] = r
		}
	}
	written, err := t.writeReplies(ctx, slices.Collect(maps.Values(newest)))
	for i, r := range replies {
		if changes[i] != Barred && written[replyKey{r.ThreadID, r.SourceID}] {
			changes[i] = Updated
		}
	}
	return changes, err
}

func (t *Tx) writeReplies(ctx context.Context, replies []Reply) (map[replyKey]bool, error) {
	rows, _ := t.tx.Query(ctx, `
		INSERT INTO replies AS r (repo_id, thread_id, source_id, author, body, created_at, updated_at)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::timestamptz[], $7::timestamptz[])
		ON CONFLICT (repo_id, thread_id, source_id) DO UPDATE
		SET (author, body, created_at, updated_at) = (excluded.author, excluded.body, excluded.created_at, excluded.updated_at)
		WHERE (r.author, r.body, r.created_at) IS DISTINCT FROM (excluded.author, excluded.body, excluded.created_at)
			AND (excluded.updated_at < r.updated_at) IS NOT TRUE
		RETURNING thread_id, source_id`, t.Repo.ID,
		pluck(replies, func(r Reply) string { return r.ThreadID }),
		pluck(replies, func(r Reply) string { return r.SourceID }),
		pluck(replies, func(r Reply) string { return r.Author }),
		pluck(replies, func(r Reply) string { return r.Body.String() }),
		pluck(replies, func(r Reply) pgtype.Timestamptz { return timeOrNull(r.CreatedAt) }),
		pluck(replies, func(r Reply) pgtype.Timestamptz { return timeOrNull(r.UpdatedAt) }))
	written := map[replyKey]bool{}
	var key replyKey
	_, err := pgx.ForEachRow(rows, []any{&key.thread, &key.id}, func() error {
		written[key] = true
		return nil
	})
	return written, err
}

// threadReplies is the replies of the occurrence o as JSON, oldest first. Of
// a thread longer than any that people write, it takes the end.
const threadReplies = `(
	SELECT coalesce(json_agg(r ORDER BY r.created_at NULLS FIRST, length(r.source_id), r.source_id COLLATE "C"), '[]')
	FROM (SELECT * FROM replies WHERE repo_id = o.repo_id AND thread_id = o.source_id
		ORDER BY created_at DESC NULLS LAST LIMIT 1000) r)`

// scanDiscussion reads threadColumns and threadReplies, and then any more.
func scanDiscussion(row pgx.CollectableRow, more ...any) (Thread, error) {
	var replies []Reply
	t, err := scanThread(row, append([]any{&replies}, more...)...)
	for i, r := range replies {
		replies[i].CreatedAt, replies[i].UpdatedAt = r.CreatedAt.UTC(), r.UpdatedAt.UTC()
	}
	t.Replies = replies
	return t, err
}

// Rejudge works out anew the outcome of each of the threads, unless it was
// stated or corrected. judge sets the Outcome and OutcomeNote of a thread,
// which it is given with its replies. Its kind is left to the next learning.
func (t *Tx) Rejudge(ctx context.Context, sourceIDs []string, judge func(*Thread)) error {
	if len(sourceIDs) == 0 {
		return nil
	}
	if err := t.lockThreads(ctx); err != nil {
		return err
	}
	// Most threads have nothing to judge, and are not worth reading back.
	rows, _ := t.tx.Query(ctx, `
		SELECT `+threadColumns+`, `+threadReplies+` FROM (SELECT DISTINCT unnest($2::text[])) wanted (id),
			LATERAL (
				SELECT * FROM occurrences c WHERE repo_id = $1 AND source_id = wanted.id AND outcome_source = 'thread'
					AND (outcome <> 'unknown' OR resolved OR applied OR fate <> '' OR thumbs_up + thumbs_down > 0
						OR (SELECT true FROM replies WHERE repo_id = $1 AND thread_id = c.source_id LIMIT 1))
				LIMIT 1) o,
			LATERAL (SELECT * FROM findings WHERE id = o.finding_id LIMIT 1) f`, t.Repo.ID, sourceIDs)
	defer rows.Close()
	var updates pgx.Batch
	updates.Queue(`
		UPDATE occurrences SET judge = 0 WHERE id = ANY (ARRAY(
			SELECT o.id FROM unnest($2::text[]) wanted,
				LATERAL (SELECT id, judge FROM occurrences WHERE repo_id = $1 AND source_id = wanted LIMIT 1) o
			WHERE o.judge <> 0))`, t.Repo.ID, sourceIDs)
	for rows.Next() {
		thread, err := scanDiscussion(rows)
		if err != nil {
			return err
		}
		outcome, note := thread.Outcome, thread.OutcomeNote
		if judge(&thread); thread.Outcome != outcome || thread.OutcomeNote != note {
			updates.Queue(`UPDATE occurrences SET outcome = $2, outcome_note = $3 WHERE id = $1`,
				thread.id, string(thread.Outcome), thread.OutcomeNote.String())
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return t.tx.SendBatch(ctx, &updates).Close()
}

// SetSignals records whether threads are resolved, and their thumbs, by source
// id. It returns the ids of those that changed, which need judging again.
func (t *Tx) SetSignals(ctx context.Context, signals map[string]Signals) ([]string, error) {
	threads, err := t.Threads(ctx, slices.Collect(maps.Keys(signals)))
	if err != nil {
		return nil, err
	}
	var changed []string
	var updates pgx.Batch
	for id, thread := range threads {
		next := signals[id]
		if next.Outdated, next.Applied = thread.Outdated, thread.Applied; next != thread.Signals {
			changed = append(changed, id)
			updates.Queue(`UPDATE occurrences SET (resolved, thumbs_up, thumbs_down) = ($2, $3, $4) WHERE id = $1`,
				thread.id, next.Resolved, next.ThumbsUp, next.ThumbsDown)
		}
	}
	return changed, t.tx.SendBatch(ctx, &updates).Close()
}

// SpotApplied marks each suggestion whose text stands in the code under a later
// comment on the same file and pull request, where one of the two is among
// the threads. It returns those that it marked, which need judging again.
func (t *Tx) SpotApplied(ctx context.Context, threads []Thread) (applied []string, err error) {
	threads = slices.DeleteFunc(slices.Clone(threads), func(t Thread) bool { return t.PR == 0 })
	if len(threads) == 0 {
		return nil, nil
	}
	// The limits keep a batch's cost from growing with the size of a pull request.
	// A patch of a few characters would turn up by chance.
	err = t.tx.QueryRow(ctx, `
		WITH pairs AS MATERIALIZED (
			SELECT s.id, s.suggested_patch, s.finding_id AS earlier, o.finding_id AS later
			FROM unnest($2::text[], $3::integer[]) given (source_id, pr),
				LATERAL (SELECT * FROM occurrences
					WHERE pr = given.pr AND repo_id = $1 AND pr > 0 AND suggested_patch <> '' AND NOT applied LIMIT 100) s,
				LATERAL (
					(SELECT finding_id, created_at FROM occurrences WHERE repo_id = $1 AND source_id = given.source_id LIMIT 1)
					UNION ALL
					(SELECT finding_id, created_at FROM occurrences
						WHERE pr = given.pr AND repo_id = $1 AND pr > 0 AND s.source_id = given.source_id LIMIT 500)) o
			WHERE o.created_at > s.created_at),
		marked AS (
			UPDATE occurrences SET applied = true WHERE id = ANY (ARRAY(
				SELECT pairs.id FROM pairs,
					LATERAL (SELECT path, context FROM findings WHERE id = earlier LIMIT 1) e,
					LATERAL (SELECT context FROM findings WHERE id = later AND path = e.path LIMIT 1) l,
					translate(suggested_patch, E' \t\n', '') patch
				WHERE length(patch) >= 12 AND strpos(translate(l.context, E' \t\n', ''), patch) > 0
					AND strpos(translate(e.context, E' \t\n', ''), patch) = 0))
			RETURNING source_id)
		SELECT ARRAY(SELECT source_id FROM marked)`, replan, t.Repo.ID,
		pluck(threads, func(t Thread) string { return t.SourceID }), pluck(threads, func(t Thread) int { return t.PR })).Scan(&applied)
	return applied, err
}

// ForgetComment deletes a thread with its replies, or one reply, and leaves a
// tombstone. It returns the threads that have lost a reply.
func (t *Tx) ForgetComment(ctx context.Context, sourceID string) (shortened []string, err error) {
	threads, err := t.Threads(ctx, []string{sourceID})
	if err != nil {
		return nil, err
	}
	thread, opens := threads[sourceID]
	err = t.tx.QueryRow(ctx, `
		WITH tombstone AS (
			INSERT INTO bars (repo_id, kind, key) VALUES ($1, 'comment', $2)
			ON CONFLICT (repo_id, kind, key) DO UPDATE SET made_at = now()),
		first AS (DELETE FROM occurrences WHERE repo_id = $1 AND source_id = $2),
		later AS (DELETE FROM replies WHERE repo_id = $1 AND (thread_id = $2 OR source_id = $2 AND NOT $3) RETURNING thread_id)
		SELECT ARRAY(SELECT thread_id FROM later WHERE thread_id <> $2)`, t.Repo.ID, sourceID, opens).Scan(&shortened)
	if err == nil {
		err = t.pruneRules(ctx, shortened)
	}
	if err != nil || !opens {
		return shortened, err
	}
	return shortened, t.deleteUnusedFindings(ctx, []int64{thread.findingID})
}
