package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/money"
	"precedent/pipeline"
)

// skipReasons words the reasons for which a backfill skips a thread or a row.
var skipReasons = map[string]string{
	"invalid":               "could not be read",
	"too_large":             "over a limit",
	"no_code":               "no code to remember",
	"no_text":               "no comment",
	"never_send":            "on a never-send file",
	"stranger":              "by someone with no tie to the repo; the forge's trust_strangers setting lets them in",
	"purged":                "purged or forgotten; --full lets them back in",
	"duplicate_id":          "an id that was used before",
	"other_repo":            "of another repo than --repo",
	"first_comment_missing": "replies to a comment that is not stored",
	"bad_rule":              "a rule that cannot be used; its threads are not affected",
}

const problemsShown = 20

// Backfill shows what a backfill did, or with detached what it queued.
func Backfill(p *Page, b pipeline.Backfill, detached bool) {
	if detached {
		queued(p, "backfill", b.Tasks)
	} else {
		where := Count(len(b.Tasks), "repo")
		if len(b.Tasks) == 1 {
			where = b.Tasks[0].Repo
		}
		p.Line("%s: imported %s, %d unchanged; embedded %s", Bold.Of(where), Count(b.Imported, "thread"), b.Unchanged, Count(b.Embedded, "finding"))
	}
	if b.Rules > 0 {
		p.Line("imported %s", Count(b.Rules, "rule"))
	}
	skipped(p, b.Skipped, b.Problems)
	if b.NotEmbedded > 0 {
		p.Line("%s cannot be recalled: the provider refused the code, or a never-send rule holds it back", Count(b.NotEmbedded, "finding"))
	}
	if b.UnreadPulls > 0 {
		p.Line("The forge did not give all thumbs and resolutions of %s. They need a token; --full asks again", Count(b.UnreadPulls, "pull request"))
	}
	if b.UnsettledPulls > 0 {
		p.Line("A rate limit or an outage left the outcomes of %s unread. A later backfill reads them", Count(b.UnsettledPulls, "pull request"))
	}
	if b.Waiting == nil {
		return
	}
	if slices.ContainsFunc(b.Tasks, func(t pipeline.TaskState) bool { return !t.Status.Ended() }) {
		waiting(p, "Paused", b.Waiting)
		p.Line("  `precedent status` says until when. A worker then takes it up, as does this command run again.")
	} else {
		waiting(p, "The findings are stored, and wait to be embedded", b.Waiting)
		p.Line("  Then run this backfill again. Until then they are not recalled.")
	}
}

func queued(p *Page, kind string, tasks []pipeline.TaskState) {
	for _, task := range tasks {
		p.Line("%s: %s queued as task %d", Bold.Of(task.Repo), kind, task.ID)
	}
	p.Line("`precedent worker` does the work, and `precedent status` shows it.")
}

func waiting(p *Page, what string, why *fault.Error) {
	p.Line("%s: %s", Yellow.Of(what), why.Message)
	if why.Hint != "" {
		p.Block("  ", why.Hint, 0)
	}
}

func skipped(p *Page, counts map[string]int, problems []pipeline.Problem) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		p.Line("skipped %d: %s %s", counts[reason], skipReasons[reason], Dim.Of("["+reason+"]"))
	}
	for i, problem := range problems {
		if i == problemsShown {
			p.Line("  %s", Dim.Of("… and more; -o json lists the first hundred"))
			break
		}
		p.Line("  line %d: %s", problem.Line, problem.Message)
	}
}

// BackfillEstimate shows what a backfill would do.
func BackfillEstimate(p *Page, e pipeline.BackfillEstimate) {
	cost := money.Dollars(e.USD)
	if !e.Priced {
		cost = "no price is configured"
	}
	p.Line("Would read %s and embed %s: about %s, %s.", Count(e.Threads, "thread"), Count(e.Findings, "finding"), Count(e.Tokens, "token"), cost)
	skipped(p, e.Skipped, e.Problems)
	p.Line("Nothing was embedded or stored.")
}

// Purge shows what a purge took or would take, or with detached what it queued.
func Purge(p *Page, r pipeline.PurgeResult, detached bool) {
	if detached {
		queued(p, "purge", r.Tasks)
		return
	}
	where, verb := Count(len(r.Repos), "repo"), "purged"
	if len(r.Repos) == 1 {
		where = r.Repos[0]
	}
	if r.DryRun {
		verb = "would purge"
	}
	parts := []string{Count(r.Threads, "thread"), Count(r.Findings, "finding"), Count(r.Vectors, "vector")}
	for _, more := range []struct {
		n         int64
		one, many string
	}{
		{r.Replies, "reply", "replies"}, {r.Reviews, "review", "reviews"}, {r.CodeFiles, "indexed file", "indexed files"},
		{r.Staged, "staged record", "staged records"}, {r.Deliveries, "webhook delivery", "webhook deliveries"}, {r.Jobs, "queued job", "queued jobs"},
	} {
		if more.n == 1 {
			parts = append(parts, "1 "+more.one)
		} else if more.n > 1 {
			parts = append(parts, fmt.Sprint(more.n, " ", more.many))
		}
	}
	p.Line("%s: %s %s", Bold.Of(where), verb, strings.Join(parts, ", "))
	if !r.DryRun {
		p.Line("  %s", Dim.Of(r.Undo))
	}
}
