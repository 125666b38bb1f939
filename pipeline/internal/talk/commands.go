package talk

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/history"
	"precedent/pipeline/internal/memory"
	"precedent/pipeline/internal/rules"
	"precedent/store"
)

const help = "I know these commands:\n\n" +
	"- `/precedent review` reviews the whole pull request again.\n" +
	"- `/precedent dismiss REASON`, in reply to a finding, settles it.\n" +
	"- `/precedent remember TEXT` makes a rule for later reviews.\n\n" +
	"To ask about one of my findings, reply to it with a question."

// dismiss settles a finding by storing the command as a reply in its thread. The thread's
// outcome then follows from it, and deleting the comment, or purging its author, undoes that.
func (t Talker) dismiss(ctx context.Context, c forge.Comment, reason scrub.Text) (text scrub.Text, settled bool, err error) {
	ids := []string{c.ThreadID}
	if c.ThreadID == "" || !c.IsReply() {
		if ids, reason, err = t.named(ctx, c.PR, reason); err != nil {
			return text, false, err
		}
		if len(ids) == 0 {
			return scrub.Const("Nothing was dismissed. Reply to the finding itself with `/precedent dismiss REASON`, " +
				"or name its place as the summary does: `/precedent dismiss path/to/file:12 REASON`."), false, nil
		}
		if err := t.storeDismissal(ctx, c, ids, reason); err != nil {
			return text, false, err
		}
	}
	thread, stored, err := t.thread(ctx, ids[0])
	switch {
	case err != nil:
		return text, false, err
	case !stored:
		return scrub.Const("Nothing was dismissed, as I do not have this thread in memory."), false, nil
	case thread.Outcome != finding.Dismissed:
		return scrub.Sprintf("Nothing was dismissed: this thread's outcome was set to %s elsewhere. It can be changed on precedent's own page.", thread.Outcome), false, nil
	case reason.IsZero():
		return scrub.Const("Dismissed for this pull request. You gave no reason, so later reviews cannot tell when it applies."), thread.Own, nil
	}
	return scrub.Sprintf("Dismissed. A later review of similar code will be shown your reason:\n\n%s", quoted(thread.OutcomeNote)), thread.Own, nil
}

// named returns our findings at the place that begins the text, and the rest of it.
func (t Talker) named(ctx context.Context, pr int, text scrub.Text) (ids []string, rest scrub.Text, err error) {
	open, err := t.openFindings(ctx, pr)
	if err != nil {
		return nil, rest, err
	}
	raised, err := t.Store.PullOccurrences(ctx, t.Repo, pr)
	for _, f := range open {
		place := fmt.Sprintf("%s:%d", f.File, f.Line)
		for _, spelling := range []string{place, "`" + place + "`"} {
			after, ok := strings.CutPrefix(text.String(), spelling)
			if !ok || after != "" && strings.TrimLeft(after, " \n\t") == after {
				continue
			}
			if at := slices.IndexFunc(raised, func(o finding.Occurrence) bool { return o.Fingerprint == f.Fingerprint }); at >= 0 {
				ids, rest = append(ids, raised[at].SourceID), text.Slice(len(spelling), text.Len()).TrimSpace()
			}
		}
	}
	return ids, rest, err
}

// storeDismissal files a command that was given elsewhere under the threads that it names.
func (t Talker) storeDismissal(ctx context.Context, c forge.Comment, threadIDs []string, reason scrub.Text) error {
	// An id that is no number keeps a sweep from looking for it among the thread's own comments.
	c.ID, c.Body = "command-"+c.ID, scrub.Sprintf("/precedent dismiss %s", reason)
	c.Author.Obeyed = true
	var records []history.Record
	for _, c.ThreadID = range threadIDs {
		records = append(records, history.Options{Withholds: t.Config.Privacy.Withholds}.Comment(c))
	}
	return t.Store.Write(ctx, store.Fence{Repo: t.Repo}, func(tx *store.Tx) error {
		_, err := memory.Learn(ctx, tx, records)
		return err
	})
}

func (t Talker) remember(ctx context.Context, words scrub.Text) (text scrub.Text, err error) {
	rule, err := rules.New(rules.Edit{Text: new(words.String())})
	if err != nil {
		return scrub.Sprintf("Nothing was stored: %s. Write it after the command, in one sentence: `/precedent remember TEXT`.", scrub.Clean(fault.From(err).Message)), nil
	}
	id, err := t.Book.Add(ctx, t.Repo, rule)
	if err != nil {
		return text, err
	}
	use := scrub.Const("Later reviews of any file in this repo will be given it.")
	if !t.Config.Embedding.Enabled {
		use = scrub.Const("Memory is off here, so no review will be given it until that changes.")
	}
	return scrub.Sprintf("Stored as team rule `%[1]s`:\n\n%[2]s\n\n%[3]s `precedent rules retire %[1]s` takes it back.", id, quoted(rule.Text), use), nil
}

func quoted(text scrub.Text) scrub.Text { return scrub.Sprintf("> %s", text.ReplaceAll("\n", "\n> ")) }
