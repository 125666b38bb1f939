package pipeline

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/github"
	"precedent/store"
)

// pastComment is a review comment on acme/shop, on code that only its thread has.
type pastComment struct {
	id, replyTo int
	author      string // "reviewer" if empty; "stranger" has no tie to the repo
	body        string
	path, code  string
	daysAgo     int
}

// historyEnds is fixed, so that a comment is the same each time that it is written out.
var historyEnds = time.Now().Add(-time.Hour).UTC().Truncate(time.Second)

func (c pastComment) json() json.RawMessage {
	at := historyEnds.AddDate(0, 0, -c.daysAgo).Add(time.Duration(c.id) * time.Second)
	fields := map[string]any{
		"id": c.id, "body": c.body, "path": "cart.go", "user": map[string]string{"login": "reviewer"}, "author_association": "MEMBER",
		"diff_hunk": fmt.Sprintf("@@ -0,0 +1,9 @@\n+total := price(cart, %d)", c.id), "line": 1, "original_line": 1,
		"created_at": at, "updated_at": at, "pull_request_url": "https://api.github.com/repos/acme/shop/pulls/1",
	}
	if c.replyTo != 0 {
		fields["in_reply_to_id"] = c.replyTo
	}
	if c.author != "" {
		fields["user"] = map[string]string{"login": c.author}
	}
	if c.author == "stranger" {
		fields["author_association"] = "NONE"
	}
	if c.path != "" {
		fields["path"] = c.path
	}
	if c.code != "" {
		fields["diff_hunk"] = "@@ -0,0 +1,9 @@\n+" + c.code
	}
	raw, _ := json.Marshal(fields)
	return raw
}

func pastJSON(comments ...pastComment) (raw []json.RawMessage) {
	for _, c := range comments {
		raw = append(raw, c.json())
	}
	return raw
}

func pastFile(comments ...pastComment) string {
	var file strings.Builder
	for _, raw := range pastJSON(comments...) {
		file.WriteString(string(raw) + "\n")
	}
	return file.String()
}

// pastThreads are n threads with no replies, from the given id on.
func pastThreads(from, n int) (comments []pastComment) {
	for id := from; id < from+n; id++ {
		comments = append(comments, pastComment{id: id, body: "Check the price."})
	}
	return comments
}

func (r *rig) startBackfill(req BackfillRequest) Backfill {
	r.t.Helper()
	requested, err := r.p.RequestBackfill(r.t.Context(), req)
	check(r.t, err)
	return requested
}

func (r *rig) tasksOf(states []TaskState) (tasks []store.Task) {
	r.t.Helper()
	for _, state := range states {
		task, err := r.p.Task(r.t.Context(), state.ID)
		check(r.t, err)
		tasks = append(tasks, task)
	}
	return tasks
}

func (r *rig) finishBackfill(requested Backfill) Backfill {
	r.t.Helper()
	r.drain()
	result, err := requested.With(r.tasksOf(requested.Tasks))
	check(r.t, err)
	return result
}

func (r *rig) backfill(req BackfillRequest) Backfill {
	r.t.Helper()
	return r.finishBackfill(r.startBackfill(req))
}

func (r *rig) importFile(file string) Backfill {
	r.t.Helper()
	return r.backfill(BackfillRequest{From: strings.NewReader(file)})
}

func backfillCounts(b Backfill) string {
	return fmt.Sprintf("imported %d, unchanged %d, embedded %d, skipped %v", b.Imported, b.Unchanged, b.Embedded, b.Skipped)
}

func (r *rig) exported(repo, format string) string {
	r.t.Helper()
	var out strings.Builder
	check(r.t, r.p.Export(r.t.Context(), repo, format, &out))
	return out.String()
}

// outcomesStored gives each thread as "id outcome note".
func (r *rig) outcomesStored() (all string) {
	r.t.Helper()
	check(r.t, r.store.Pool().QueryRow(r.t.Context(), `
		SELECT coalesce(string_agg(trim(concat_ws(' ', source_id, outcome, outcome_note)), '; ' ORDER BY source_id), '') FROM occurrences`).Scan(&all))
	return all
}

// overhear hands comments to acme/shop as a webhook would.
func (r *rig) overhear(comments ...pastComment) {
	r.t.Helper()
	repo, err := r.store.EnsureRepo(r.t.Context(), "acme/shop")
	check(r.t, err)
	var decoded []forge.Comment
	for _, c := range comments {
		decoded = append(decoded, github.DecodeComment(c.json()))
	}
	check(r.t, r.store.Write(r.t.Context(), store.Fence{Repo: repo}, func(tx *store.Tx) error {
		_, err := r.p.learnComments(r.t.Context(), tx, decoded)
		return err
	}))
}

func (r *rig) importLeftovers() int {
	r.t.Helper()
	return r.count(`SELECT (SELECT count(*) FROM imports) + (SELECT count(*) FROM import_records) + (SELECT count(*) FROM import_threads)`)
}
