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

type barKey struct{ kind, key string }

// bars holds each bar's cut-off time, which is zero if it has none.
type bars map[barKey]time.Time

// bars reads the repo's general bars, and those on the comments. A purge adds
// its bars under WriteAlone, so they hold for the rest of this transaction.
func (t *Tx) bars(ctx context.Context, sourceIDs []string) (bars, error) {
	rows, _ := t.tx.Query(ctx, `
		SELECT kind, key, before FROM bars WHERE repo_id = $1 AND kind IN ('repo', 'age', 'author')
		UNION ALL
		SELECT b.* FROM unnest($2::text[]) wanted,
			LATERAL (SELECT kind, key, before FROM bars WHERE repo_id = $1 AND kind = 'comment' AND key = wanted LIMIT 1) b`,
		t.Repo.ID, sourceIDs)
	found := bars{}
	var key barKey
	var before pgtype.Timestamptz
	_, err := pgx.ForEachRow(rows, []any{&key.kind, &key.key, &before}, func() error {
		found[key] = before.Time
		return nil
	})
	return found, err
}

// forbid reports whether a comment is barred. One with no date counts as new.
func (b bars) forbid(author string, createdAt time.Time, sourceIDs ...string) bool {
	if len(b) == 0 {
		return false
	}
	keys := []barKey{{kind: "repo"}, {kind: "age"}, {"author", loginHash(author)}}
	for _, id := range sourceIDs {
		keys = append(keys, barKey{"comment", id})
	}
	return slices.ContainsFunc(keys, func(key barKey) bool {
		before, ok := b[key]
		return ok && (before.IsZero() || !createdAt.IsZero() && createdAt.Before(before))
	})
}

// loginHash lets a bar know an author again without keeping the name.
func loginHash(login string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(login)))
	return hex.EncodeToString(sum[:])
}

// LiftBars lets purged comments be imported again. Unless all is set, it only
// lifts the bar of a purge of the whole repo, and those that came before it.
func (t *Tx) LiftBars(ctx context.Context, all bool) error {
	_, err := t.tx.Exec(ctx, `
		DELETE FROM bars WHERE repo_id = $1
			AND ($2 OR made_at <= (SELECT made_at FROM bars WHERE repo_id = $1 AND kind = 'repo'))`, t.Repo.ID, all)
	return err
}
