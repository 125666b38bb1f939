package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"precedent/internal/testkit/fakegithub"
	"precedent/internal/testkit/fakeopenai"
)

// checkComments wants one comment on each flaw, and one summary on each pull
// request. A purge may have cancelled some, but excuses no double.
func (s *soak) checkComments() {
	pulls, comments := 0, 0
	for _, r := range s.world.repos {
		want := func(got, pr int, what string) {
			switch {
			case got > 1:
				s.problem("posted twice: %s#%d has %d of %s", r.name, pr, got, what)
			case got == 0 && !r.closed:
				s.problem("lost: %s#%d lacks %s", r.name, pr, what)
			}
		}
		for pr, flaws := range r.flaws {
			onLine := map[int]int{}
			for _, c := range r.Comments(pr) {
				onLine[c.Line]++
				comments++
			}
			for line := 1; line <= flaws; line++ {
				want(onLine[line], pr, fmt.Sprint("the comment on line ", line))
			}
			summaries := len(r.IssueComments(pr))
			want(summaries, pr, "the summary")
			pulls += min(summaries, 1)
		}
	}
	s.say("the forge holds %d comments of ours on %d pull requests", comments, pulls)
}

// checkFindings wants memory to hold each comment on the forge once, with a vector, and nothing else.
func (s *soak) checkFindings(ctx context.Context) error {
	total := 0
	for _, r := range s.world.repos {
		stored, err := s.column(ctx, `
			SELECT source_id || CASE WHEN EXISTS (SELECT FROM finding_embeddings e WHERE e.finding_id = o.finding_id) THEN '' ELSE ' with no vector' END
			FROM occurrences o JOIN repos r ON r.id = repo_id WHERE name = $1`, r.name)
		if err != nil {
			return err
		}
		missing := map[string]bool{}
		for _, c := range r.remembered() {
			missing[fmt.Sprint(c.ID)] = true
		}
		for _, id := range stored {
			if !missing[id] {
				s.problem("memory of %s should not hold %s", r.name, id)
			}
			delete(missing, id)
		}
		if len(missing) > 0 {
			s.problem("lost: memory of %s lacks %d comments, such as %s", r.name, len(missing), slices.Min(slices.Collect(maps.Keys(missing))))
		}
		total += len(stored)
	}
	s.say("memory holds %d comments", total)
	return s.wantNone(ctx, `
		SELECT format('%s %s failed: %s', kind, id, error) FROM tasks WHERE status = 'failed' AND error->>'code' <> 'cancelled'
		UNION ALL SELECT format('review %s failed for good: %s', id, error) FROM reviews
		WHERE status = 'failed' AND error->>'retryable' <> 'true' AND error->>'code' NOT IN ('interrupted', 'cancelled')`)
}

// wantNone makes a problem of each row of a query.
func (s *soak) wantNone(ctx context.Context, sql string, args ...any) error {
	rows, err := s.column(ctx, sql, args...)
	for _, row := range rows {
		s.problem("%s", row)
	}
	return err
}

// checkNothingFailed wants the last review of each pull request to be done.
func (s *soak) checkNothingFailed(ctx context.Context) error {
	return s.wantNone(ctx, `
		SELECT format('review %s failed: %s', id, error) FROM reviews
		WHERE status <> 'done' AND id IN (SELECT max(id) FROM reviews GROUP BY repo_id, pr)`)
}

// checkVectors wants the re-embedding to have left no vector of the old model.
func (s *soak) checkVectors(ctx context.Context) error {
	left, err := answer[struct{ Repos []struct{ Repo string } }](ctx, s, "reembed", "--dry-run")
	if len(left.Repos) > 0 {
		s.problem("the re-embedding left out %v", left.Repos)
	}
	return errors.Join(err, s.wantNone(ctx, `
		SELECT format('%s has %s vectors of %s', repo, count(*), model) FROM finding_embeddings
		WHERE strpos(model, $1) = 0 GROUP BY repo, model`, newModel))
}

// checkIndexes wants each index to hold the function of the last commit, and no other.
func (s *soak) checkIndexes(ctx context.Context) error {
	for _, r := range s.world.repos {
		if r.commits == 0 || r.closed {
			continue
		}
		found, err := answer[struct{ Symbols []struct{ Name string } }](ctx, s, "symbol", "--repo", r.name, "Latest")
		if err != nil {
			return err
		}
		if s.count("indexes checked"); len(found.Symbols) != 1 || found.Symbols[0].Name != r.function() {
			s.problem("the index of %s has %v, and its last commit has %s", r.name, found.Symbols, r.function())
		}
	}
	return nil
}

// checkRules wants each backfilled repo to have the rules that learning finds when nothing disturbs it.
func (s *soak) checkRules(ctx context.Context) error {
	for _, r := range s.world.repos[:s.repos] {
		if r.closed {
			continue
		}
		shaken, err := s.ruleSources(ctx, r)
		if err != nil {
			return err
		}
		if _, err := s.home.Run(ctx, "rules", "learn", "--repo", r.name); err != nil {
			return err
		}
		calm, err := s.ruleSources(ctx, r)
		if err != nil {
			return err
		}
		// A comment that came after the last backfill may not have been learned from yet. None of the notes did.
		notes := func(sources map[string]int) (counts []int) {
			for _, note := range r.notes {
				counts = append(counts, sources[fmt.Sprint(note.ID)])
			}
			return counts
		}
		if s.count("repos whose rules were checked"); slices.Max(notes(calm)) != 1 || !slices.Equal(notes(shaken), notes(calm)) {
			s.problem("the notes of %s stood behind %v rules, and after learning again behind %v", r.name, notes(shaken), notes(calm))
		}
	}
	return nil
}

// ruleSources counts the rules that each comment stands behind.
func (s *soak) ruleSources(ctx context.Context, r *repo) (map[string]int, error) {
	listed, err := answer[struct {
		Rules []struct {
			SourceIDs []string `json:"source_ids"`
		}
	}](ctx, s, "rules", "--repo", r.name)
	sources := map[string]int{}
	for _, rule := range listed.Rules {
		for _, id := range rule.SourceIDs {
			sources[id]++
		}
	}
	return sources, err
}

// remembered returns the repo's comments that no purge took.
func (r *repo) remembered() []fakegithub.Comment {
	if r.fate == losesAll {
		return nil
	}
	comments := slices.Clone(r.notes)
	for pr := range r.flaws {
		comments = append(comments, r.Comments(pr)...)
	}
	return slices.DeleteFunc(comments, func(c fakegithub.Comment) bool { return r.fate == losesAuthor && c.Author == departed })
}

// checkPurges searches every table for the text that was purged.
func (s *soak) checkPurges(ctx context.Context) error {
	var marks []string
	for _, r := range s.world.repos[:s.purges] {
		marks = append(marks, map[fate]string{losesAll: r.tag, losesAuthor: r.departedMark()}[r.fate])
	}
	tables, err := s.column(ctx, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema`)
	if err != nil {
		return err
	}
	for _, table := range tables {
		pattern := strings.Join(marks, "|")
		if table == "river_job" {
			pattern = sourcePattern.String() // a job holds no text at all
		}
		rows, err := s.column(ctx, `SELECT t::text FROM `+pgx.Identifier{table}.Sanitize()+` t WHERE t::text ~ $1`, pattern)
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			s.problem("%s has %d rows with text that it must not hold, such as %.200s", table, len(rows), rows[0])
		}
	}
	return nil
}

var sourcePattern = regexp.MustCompile(`Repo\d\d`)

// checkProbes reviews a copy of code that the departed author commented on.
// The model must be shown that comment exactly where no purge took it.
func (s *soak) checkProbes(ctx context.Context) error {
	for _, r := range s.world.repos {
		if err := os.WriteFile(s.home.Path("probe.diff"), []byte(newFile("ledger.go", noteCode(r.departedMark(), 0))), 0o600); err != nil {
			return err
		}
		if _, err := s.home.Run(ctx, "review", "--repo", r.name, "--diff", "probe.diff"); err != nil {
			return err
		}
		asked := s.world.provider.Requests(fakeopenai.Chat)
		if shown := strings.Contains(asked[len(asked)-1].Said("user"), r.note(0).Body); shown != (r.fate == kept) {
			s.problem("%s: comment purged: %t; shown to the model: %t", r.name, r.fate != kept, shown)
		}
	}
	return nil
}

// checkCeiling holds the provider's own bill against the ceiling and the ledger.
func (s *soak) checkCeiling(ctx context.Context, ceiling int) error {
	billed := 0
	for _, request := range s.world.provider.Requests(fakeopenai.Embeddings) {
		if isBulk(request.Header) {
			billed += request.InputTokens
		}
	}
	var charged, days, paused int
	err := s.db.QueryRow(ctx, `
		SELECT coalesce(sum(usd), 0)::bigint, 1 + (now() AT TIME ZONE 'UTC')::date - min(day),
			(SELECT count(*) FROM tasks WHERE error->>'code' = 'spend.ceiling')
		FROM spend WHERE purpose = 'bulk'`).Scan(&charged, &days, &paused)
	if err != nil {
		return err
	}
	s.say("the provider billed %d tokens for backfills, the ledger charged %d, and the ceiling of %d paused %d tasks", billed, charged, ceiling, paused)
	switch {
	case billed > ceiling*days || charged > ceiling*days:
		s.problem("the ceiling was passed")
	case billed > charged:
		s.problem("the ledger is below the provider's bill")
	case paused == 0 && days == 1:
		s.problem("the ceiling was never reached")
	}
	return nil
}

// checkBackfills wants no two workers to have been waiting at once on calls for one repo's backfill.
func (s *soak) checkBackfills() {
	calls := slices.DeleteFunc(s.gate.record(), func(c call) bool { return !c.backfills() || c.repo == nil })
	sound := soundCalls(calls, s.upsets)
	s.say("backfills made %d calls, of which %d met no pause, kill, purge or restart", len(calls), len(sound))
	latest := map[*repo]call{}
	for _, c := range sound {
		if c.start.Before(latest[c.repo].end) {
			s.problem("two live backfills: %s had two calls in flight at %.0fs", c.repo.name, c.start.Sub(s.began).Seconds())
		}
		if c.end.After(latest[c.repo].end) {
			latest[c.repo] = c
		}
	}
}

// soundCalls leaves out each call whose lease may have gone since it was last
// checked: nothing can take back a request that is about to be sent. The same
// work's next call follows a write, and so has no such excuse.
func soundCalls(calls []call, upsets []upset) (sound []call) {
	type work struct {
		*worker
		*repo
		pr int
	}
	previous := map[work]time.Time{}
	for _, c := range calls {
		key := work{c.worker, c.repo, c.pr}
		since := slices.MaxFunc([]time.Time{previous[key], c.start.Add(-10 * time.Second)}, time.Time.Compare)
		previous[key] = c.start
		if !slices.ContainsFunc(upsets, func(u upset) bool {
			return (u.worker == nil || u.worker == c.worker) && (u.repo == nil || u.repo == c.repo) && u.from.Before(c.end) && u.to.After(since)
		}) {
			sound = append(sound, c)
		}
	}
	return sound
}

const recoveryTarget = 2 * time.Minute

// checkRecovery times each call that a kill cut off, until the next call for the same work.
func (s *soak) checkRecovery(context.Context) error {
	calls := s.gate.record()
	var waits []time.Duration
	for _, u := range s.upsets {
		for i, cut := range calls {
			if !u.killed || cut.worker != u.worker || cut.end.Before(u.from) {
				continue
			}
			// A call that names no repo cannot be told from other work, and purged work does not go on.
			if cut.errand == other || cut.repo == nil || cut.repo.fate == losesAll {
				continue
			}
			// None follows if the ceiling was reached meanwhile.
			if next := slices.IndexFunc(calls[i:], func(c call) bool {
				return c.worker != cut.worker && c.repo == cut.repo && c.pr == cut.pr && (c.pr != 0 || c.errand == cut.errand)
			}); next >= 0 {
				waits = append(waits, calls[i+next].start.Sub(u.from))
			}
		}
	}
	if len(waits) == 0 {
		waits = append(waits, 0)
		s.missed("kill cut off a call")
	}
	slices.Sort(waits)
	longest := waits[len(waits)-1]
	s.say("work cut off by a kill moved again after a median of %.0fs, and at most %.0fs (%d cases)", waits[len(waits)/2].Seconds(), longest.Seconds(), len(waits))
	if s.strict && longest > recoveryTarget {
		s.problem("a killed worker's work stood still for more than %v", recoveryTarget)
	}
	return nil
}

// checkReach fails a run that was too gentle to prove anything.
func (s *soak) checkReach() {
	for _, where := range []freeze{inBackfill, inReview, inPost} {
		if s.counts[takeovers(where)] == 0 {
			s.missed("worker was woken under its successor in " + string(where))
		}
	}
	for _, what := range []string{reviewsInterrupted, purgesInterrupted, backfillsInterrupted} {
		if s.counts[what] == 0 {
			s.missed(what)
		}
	}
}

func (s *soak) missed(what string) {
	if s.say("no %s", what); s.strict {
		s.problem("no %s", what)
	}
}

var codePattern = regexp.MustCompile(`"job stopped","kind":"(\w+)".*"code":"([\w.]+)"`)

// checkLog wants no panic and no source in what the workers printed.
func (s *soak) checkLog() {
	for line := range strings.Lines(s.fleet.log()) {
		if match := codePattern.FindStringSubmatch(line); match != nil {
			s.count("attempts that ended in " + match[2])
		}
		if sourcePattern.MatchString(line) || strings.Contains(line, "panic") {
			s.problem("a worker logged: %.2000s", line)
		}
	}
}

func (s *soak) report() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Printf("%11d  %s\n", s.counts[what], what)
	}
	const shown = 30
	for _, problem := range s.problems[:min(len(s.problems), shown)] {
		fmt.Println("PROBLEM:", problem)
	}
}
