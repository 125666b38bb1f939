package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Term is one thing that a search of threads asks for. Its patterns are regular
// expressions, and they and its Needle meet text whose ASCII letters are in lower case.
type Term struct {
	// Needle is in every text that matches, so that few texts reach a pattern.
	Needle string `json:"needle"`
	// Whole matches the term as a word of its own. Within also matches it inside a longer word, which counts for little.
	Whole  string `json:"whole"`
	Within string `json:"within"`
	// Login is set if the term names a person.
	Login bool `json:"login"`
	// With a Line, the term also matches a thread on the lines up to EndLine of a path that holds the Needle.
	Line    int `json:"line"`
	EndLine int `json:"end_line"`
	// With a PR, it also matches the threads of that pull request.
	PR int `json:"pr"`
	// Optional is set for a term that raises a thread's score, and that a thread may lack.
	Optional bool `json:"optional"`
}

// Match is a thread that has every term that is not optional.
type Match struct {
	ID    int64
	Path  string
	Score float64
}

// matchThreads scans the threads for two of the needles, and scores those that have both. It reads
// the threads' own rows and no index of words, so an import pays nothing and a purge leaves no copy.
//
// A term counts for most in the words of the comment that opened a thread, then in a reply, and
// for least in code or a quotation. It counts for more in a short text, and if few threads have it.
// Our own findings count for less, as they repeat what people said and would crowd it out.
//
// LIMIT and OFFSET keep each step where it is written, whatever the statistics say after an import.
const matchThreads = `
	WITH terms AS MATERIALIZED (
		SELECT * FROM ROWS FROM (json_to_recordset(@terms)
			AS (needle text, whole text, within text, login boolean, line integer, end_line integer, pr integer, optional boolean))
		WITH ORDINALITY),
	candidates AS (
		SELECT id FROM (
			SELECT id, first, second FROM (
				SELECT id, strpos(text, @first) > 0 OR pr = @first_pr AS first, strpos(text, @second) > 0 OR pr = @second_pr AS second FROM (
					SELECT id, pr, lower((title || E'\n' || rationale || E'\n' || outcome_note || E'\n' || suggested_patch || E'\n@' || author) COLLATE "C") AS text
					FROM occurrences WHERE @repo::bigint = 0 OR repo_id = @repo OFFSET 0) o) o
			WHERE first OR second
			UNION ALL
			SELECT o.id, strpos(text, @first) > 0, strpos(text, @second) > 0
			FROM (SELECT id, lower((path || E'\n' || quoted_code) COLLATE "C") AS text FROM findings WHERE @repo = 0 OR repo_id = @repo OFFSET 0) f,
				LATERAL (SELECT id FROM occurrences WHERE finding_id = f.id OFFSET 0) o
			WHERE strpos(text, @first) > 0 OR strpos(text, @second) > 0
			UNION ALL
			SELECT o.id, strpos(text, @first) > 0, strpos(text, @second) > 0
			FROM (SELECT repo_id, thread_id, lower((body || E'\n@' || author) COLLATE "C") AS text FROM replies WHERE @repo = 0 OR repo_id = @repo OFFSET 0) r,
				LATERAL (SELECT id FROM occurrences WHERE repo_id = r.repo_id AND source_id = r.thread_id LIMIT 1) o
			WHERE strpos(text, @first) > 0 OR strpos(text, @second) > 0) parts
		GROUP BY id HAVING bool_or(first) AND bool_or(second)),
	hits AS (
		SELECT o.id, f.path, CASE WHEN o.own THEN 0.5 WHEN o.kind = 'chatter' THEN 0.7 ELSE 1 END::float8 AS standing, h.* FROM candidates c,
			LATERAL (SELECT * FROM occurrences o WHERE id = c.id AND ` + passesFilter + ` LIMIT 1) o,
			LATERAL (SELECT path, quoted_code FROM findings WHERE id = o.finding_id LIMIT 1) f,
			LATERAL (
				SELECT t.ordinality AS term, t.optional, sum(
					CASE WHEN t.login AND x.part = 'author' THEN 10 ELSE 1 END * x.weight * CASE
						WHEN m.placed THEN 10
						WHEN m.times > 0 THEN m.times / (m.times + 0.5 + octet_length(m.said) / 400.0::float8)
						WHEN x.text ~ t.whole THEN 0.15
						ELSE 0.08 END) AS strength
				FROM (
					SELECT part, weight::float8, lower(text COLLATE "C") AS text FROM (
						VALUES ('said', 1, o.title || E'\n' || o.rationale), ('author', 0.2, '@' || o.author), ('said', 0.2, o.outcome_note),
							('path', 0.3, f.path), ('code', 0.2, f.quoted_code), ('code', 0.1, o.suggested_patch)
						UNION ALL
						SELECT v.* FROM replies r, LATERAL (VALUES ('said', 0.4, r.body), ('author', 0.05, '@' || r.author)) v
						WHERE r.repo_id = o.repo_id AND r.thread_id = o.source_id) x (part, weight, text)
					OFFSET 0) x
				JOIN terms t ON strpos(x.text, t.needle) > 0 OR x.part = 'path' AND o.pr = nullif(t.pr, 0),
				LATERAL (
					SELECT said, regexp_count(said, t.whole) AS times, x.part = 'path' AND (t.pr > 0 AND o.pr = t.pr
						OR t.line > 0 AND o.line <= t.end_line AND t.line <= greatest(o.line, o.end_line)) AS placed
					FROM (SELECT CASE WHEN x.part = 'said' AND (strpos(x.text, '>') > 0 OR strpos(x.text, @fence) > 0)
						THEN regexp_replace(x.text, @borrowed, ' ', 'g') ELSE x.text END OFFSET 0) s (said)
					OFFSET 0) m
				WHERE m.placed OR m.times > 0 OR x.text ~ t.within
				GROUP BY 1, 2) h),
	weighed AS (
		SELECT *, ln(1 + (SELECT count(*) FROM occurrences WHERE @repo = 0 OR repo_id = @repo)::float8 / count(*) OVER (PARTITION BY term)) AS rarity
		FROM hits)
	SELECT id, path, sum(rarity * ln(1 + 3 * strength) ORDER BY term) * standing
	FROM weighed GROUP BY id, path, standing
	HAVING count(*) FILTER (WHERE NOT optional) = (SELECT count(*) FROM terms WHERE NOT optional)
	ORDER BY 3 DESC, id DESC`

const (
	fence = "```"
	// borrowed matches what is not a comment's own words: a block of code, or a line that it quotes.
	borrowed = fence + "(?:[^`]|``?[^`])*" + fence + `|(?:^|\n)>[^\n]*`
)

// MatchThreads returns all the threads that pass the filter and have the terms, best first.
// At least one term must not be optional.
func (s *Store) MatchThreads(ctx context.Context, filter ThreadFilter, terms []Term) (matches []Match, err error) {
	// A long needle is likely to be a rare one.
	required := slices.DeleteFunc(slices.Clone(terms), func(t Term) bool { return t.Optional })
	slices.SortStableFunc(required, func(a, b Term) int { return len(b.Needle) - len(a.Needle) })
	args := filter.args()
	args["terms"], args["fence"], args["borrowed"] = terms, fence, borrowed
	for name, t := range map[string]Term{"first": required[0], "second": required[min(1, len(required)-1)]} {
		args[name], args[name+"_pr"] = t.Needle, cmp.Or(t.PR, -1)
	}
	err = pgx.BeginTxFunc(ctx, s.pool, oneMoment, func(tx pgx.Tx) error {
		// Compiling the statement would take longer than running it.
		if _, err := tx.Exec(ctx, `SET LOCAL jit = off`); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, matchThreads, replan, args)
		matches, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Match])
		return err
	})
	return matches, err
}
