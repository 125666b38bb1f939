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
