package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"precedent/internal/finding"
)

type tombstoneKey struct{ kind, key string }

// tombstones say what was purged, so that it is not stored again. Each has a
// cut-off time, which is zero if it has none. Their table is named bars.
type tombstones map[tombstoneKey]time.Time

// tombstones reads those of the repo, and those of the comments. A purge adds
// its own under WriteAlone, so they hold for the rest of this transaction.
func (t *Tx) tombstones(ctx context.Context, sourceIDs []string) (tombstones, error) {
	rows, _ := t.tx.Query(ctx, `
		SELECT kind, key, before FROM bars WHERE repo_id = $1 AND kind IN ('repo', 'age', 'author')
		UNION ALL
		SELECT b.* FROM unnest($2::text[]) wanted,
			LATERAL (SELECT kind, key, before FROM bars WHERE repo_id = $1 AND kind = 'comment' AND key = wanted LIMIT 1) b`,
		t.Repo.ID, sourceIDs)
	found := tombstones{}
	var key tombstoneKey
	var before pgtype.Timestamptz
	_, err := pgx.ForEachRow(rows, []any{&key.kind, &key.key, &before}, func() error {
		found[key] = before.Time
		return nil
	})
	return found, err
}

// forbid reports whether a comment was purged. One with no date counts as new.
func (t tombstones) forbid(author string, createdAt time.Time, sourceIDs ...string) bool {
	if len(t) == 0 {
		return false
	}
	keys := []tombstoneKey{{kind: "repo"}, {kind: "age"}, {"author", loginHash(author)}}
	for _, id := range sourceIDs {
		keys = append(keys, tombstoneKey{"comment", id})
	}
	return slices.ContainsFunc(keys, func(key tombstoneKey) bool {
		before, ok := t[key]
		return ok && (before.IsZero() || !createdAt.IsZero() && createdAt.Before(before))
	})
}

// loginHash lets a tombstone know an author again without keeping the name.
func loginHash(login string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(login)))
	return hex.EncodeToString(sum[:])
}

// LiftBars lets purged comments be imported again. Unless all is set, it only
// removes the tombstone of a purge of the whole repo, and those before it.
func (t *Tx) LiftBars(ctx context.Context, all bool) error {
	_, err := t.tx.Exec(ctx, `
		DELETE FROM bars WHERE repo_id = $1
			AND ($2 OR made_at <= (SELECT made_at FROM bars WHERE repo_id = $1 AND kind = 'repo'))`, t.Repo.ID, all)
	return err
}

// DropPurgedReview deletes a review if its author was purged after it was asked for, and
// reports whether it did. That purge could not know whose pull request it was.
func (t *Tx) DropPurgedReview(ctx context.Context, id int64, author string) (dropped bool, err error) {
	tag, err := t.tx.Exec(ctx, `
		DELETE FROM reviews v USING bars b
		WHERE v.id = $1 AND b.repo_id = v.repo_id AND b.kind = 'author' AND b.key = $2
		  AND v.created_at < least(b.made_at, b.before)`, id, loginHash(author))
	return tag.RowsAffected() > 0, err
}

// ownPrefix begins the key of the tombstone of one of precedent's own findings. Each
// review gives such a finding a new source id, so its fingerprint follows instead.
const ownPrefix = "own-finding-"

// ForgetOwnFinding does nothing unless precedent raised the occurrence. It then takes the
// finding out of the reviews of that change, and keeps later reviews from storing it.
func (t *Tx) ForgetOwnFinding(ctx context.Context, occurrenceID int64) error {
	_, err := t.tx.Exec(ctx, `
		WITH own AS (
			SELECT pr, fingerprint FROM occurrences o JOIN findings f ON f.id = o.finding_id WHERE o.id = $2 AND o.own),
		tombstone AS (INSERT INTO bars (repo_id, kind, key) SELECT $1, 'comment', $3 || fingerprint FROM own ON CONFLICT DO NOTHING)
		UPDATE reviews v SET result = result || (
			SELECT jsonb_object_agg(list, jsonb_path_query_array(result->list, '$[*] ? (@.fingerprint != $fingerprint)', to_jsonb(own)))
			FROM unnest(ARRAY['findings', 'fixed']) list)
		FROM own WHERE v.repo_id = $1 AND v.pr = own.pr AND result @? format('$.*.fingerprint ? (@ == %s)', to_jsonb(fingerprint))::jsonpath`,
		t.Repo.ID, occurrenceID, ownPrefix)
	return err
}

// WithoutForgotten leaves out those of a review's findings that someone has told precedent to forget.
func (t *Tx) WithoutForgotten(ctx context.Context, raised []finding.Occurrence) ([]finding.Occurrence, error) {
	key := func(o finding.Occurrence) string { return ownPrefix + o.Fingerprint }
	found, err := t.tombstones(ctx, pluck(raised, key))
	return slices.DeleteFunc(slices.Clone(raised), func(o finding.Occurrence) bool {
		_, forgotten := found[tombstoneKey{"comment", key(o)}]
		return forgotten
	}), err
}
