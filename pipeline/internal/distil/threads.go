package distil

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/prompt"
	"precedent/store"
)

const judgeSystem = `You read code review threads from one repository, to find what its team would want a new reviewer to know.

` + untrusted + `

Each thread has a number, a file, the code that it was made on, the reviewer's comment and any replies. The comment points at the last line of the code.

Answer with one JSON object and nothing else, with an entry for every thread:
{"threads": [{"n": 1, "kind": "...", "outcome": "...", "lesson": "..."}]}

- kind:
  "lesson" if the comment asks for something that would hold for other code in this project too: a convention, a matter of style or layout, a helper to use, a kind of mistake, a kind of missing check, test or documentation. It need not be said in general words, and may be a bare suggestion.
  "one-off" if it is a real point about this code alone: a typo, a wording, a particular name, a bug in this logic, a design choice.
  "chatter" if it asks for no change: thanks, a question to understand, an author's note, a report that something is done.
- outcome, going by the replies alone:
  "accepted" if the change was made or agreed to.
  "dismissed" if it was refused, explained away, withdrawn, or left for another pull request.
  "unknown" if there is no reply, or the replies do not settle it.
- lesson: for a lesson, the point as one imperative sentence of at most 15 words. Say the specific thing that is asked, and name the project's function, macro or type if that is the point. Leave out the variables of this one place. For any other kind, "".`

const judgeSchema = `{
	"type": "object", "additionalProperties": false, "required": ["threads"],
	"properties": {"threads": {"type": "array", "items": {
		"type": "object", "additionalProperties": false, "required": ["n", "kind", "outcome", "lesson"],
		"properties": {
			"n": {"type": "integer"},
			"kind": {"type": "string", "enum": ["lesson", "one-off", "chatter"]},
			"outcome": {"type": "string", "enum": ["accepted", "dismissed", "unknown"]},
			"lesson": {"type": "string"}
		}
	}}}
}`

var judgeFormat = model.Format[map[string]store.Verdict]{Decode: decodeVerdicts, Schema: model.Schema{
	Name: "threads", JSON: judgeSchema, Keys: []string{"threads"},
	Reminder: `That could not be read. Reply with one JSON object and nothing else: {"threads": [{"n", "kind", "outcome", "lesson"}]}.`,
}}

// decodeVerdicts returns the verdicts by the numbers of their threads.
func decodeVerdicts(objects []model.Object) (map[string]store.Verdict, error) {
	word := func(item model.Object, key string) string {
		return strings.ToLower(item.Text(key).TrimSpace().String())
	}
	verdicts := map[string]store.Verdict{}
	list, _ := items(objects, "threads")
	for _, item := range list {
		v := store.Verdict{Kind: finding.Kind(word(item, "kind")), Outcome: finding.Outcome(word(item, "outcome"))}
		if v.Outcome != finding.Accepted && v.Outcome != finding.Dismissed {
			v.Outcome = finding.Unknown
		}
		if v.Kind == finding.Lesson {
			v.Lesson = sentence(item.Text("lesson"))
		}
		if !v.Lesson.IsZero() || v.Kind == finding.OneOff || v.Kind == finding.Chatter {
			verdicts[fmt.Sprint(item.Field("n"))] = v
		}
	}
	if len(verdicts) == 0 {
		return nil, errors.New("it held no list of judged threads")
	}
	return verdicts, nil
}

// shown is a thread as the model sees it. It names nobody. Of a long
// discussion it has the first replies and the last, where things are settled.
func shown(t *store.Thread) scrub.Text {
	const codeLines, codeBytes, commentBytes, replyBytes, endReplies = 6, 500, 900, 350, 2
	lines := t.QuotedCode.Lines()
	code := scrub.Join(lines[max(len(lines)-codeLines, 0):], "\n")
	comment := scrub.Join([]scrub.Text{t.Title, t.Rationale}, "\n").TrimSpace()
	parts := []scrub.Text{
		scrub.Sprintf("File: %s\nCode:\n%s", scrub.Clean(t.File), code.Slice(code.Len()-codeBytes, code.Len())),
		scrub.Sprintf("Reviewer: %s", scrub.Shorten(comment, commentBytes)),
	}
	if t.Trailing != "" {
		parts[0] = scrub.Sprintf("%s%s", parts[0], scrub.Clean(t.Trailing))
	}
	for i, reply := range t.Replies {
		who := scrub.Const("Reply")
		if !t.Own && t.Author != "" && strings.EqualFold(reply.Author, t.Author) {
			who = scrub.Const("Reviewer again")
		}
		if i < endReplies || i >= len(t.Replies)-endReplies {
			parts = append(parts, scrub.Sprintf("%s: %s", who, scrub.Shorten(reply.Body, replyBytes)))
		}
	}
	return scrub.Join(parts, "\n")
}

// Digest changes when a model would be shown something else of a thread. It is
// stored: a change to how a thread is shown would have every thread paid for again.
func Digest(t *store.Thread) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(shown(t).String())))
}

// Unread reports whether a thread is worth a model's time, and has not had it.
func Unread(t *store.Judged) bool {
	onlyOurs := t.Own && (len(t.Replies) == 0 || finding.MadeByRule(t.Category))
	return !onlyOurs && t.Verdict.Digest != Digest(&t.Thread)
}

// BatchSize is the most threads that go into one prompt.
const BatchSize = 40

// answerTokens is about what the model writes for one thread.
const answerTokens = 30

// Batches cuts threads into prompts that fit, and counts their tokens.
func (d Distiller) Batches(threads []store.Judged) (batches [][]store.Judged, inputTokens, outputTokens int) {
	const tagTokens = 25
	most := min(BatchSize, max(d.Chat.MaxOutputTokens/(2*answerTokens), 1))
	left := 0
	for _, t := range threads {
		cost := lexical.Tokens(shown(&t.Thread).String()) + tagTokens
		if cost > left || len(batches[len(batches)-1]) == most {
			batches, left = append(batches, nil), d.room(scrub.Const(judgeSystem))
			inputTokens += lexical.Tokens(judgeSystem)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], t)
		left, inputTokens, outputTokens = left-cost, inputTokens+cost, outputTokens+answerTokens
	}
	return batches, inputTokens, outputTokens
}

// Judge gives each thread of a batch a Verdict, and calls save with them as soon
// as they are paid for. A thread that the model passes over or will not read
// gets an empty one, so that it is not sent again.
func (d Distiller) Judge(ctx context.Context, batch []store.Judged, save func([]store.Judged) error) error {
	parts := make([]scrub.Text, len(batch))
	for i := range batch {
		parts[i] = scrub.Sprintf("Thread %d:\n%s", i+1, prompt.Fence(scrub.Const("thread"), shown(&batch[i].Thread)))
	}
	verdicts, err := ask(ctx, d, judgeFormat, scrub.Const(judgeSystem), scrub.Join(parts, "\n\n"))
	switch half := len(batch) / 2; {
	case tooMuch(err) && half > 0:
		if err := d.Judge(ctx, batch[:half], save); err != nil {
			return err
		}
		return d.Judge(ctx, batch[half:], save)
	case tooMuch(err):
		harmless := prompt.Fence(scrub.Const("thread"), scrub.Const("File: sum.py\nCode:\ntotal = 0\nReviewer: Thanks!"))
		err = probe(ctx, d, judgeFormat, scrub.Const(judgeSystem), scrub.Sprintf("Thread 1:\n%s", harmless))
	}
	if err != nil {
		return err
	}
	batch = slices.Clone(batch)
	for i := range batch {
		batch[i].Verdict = verdicts[fmt.Sprint(i+1)]
		batch[i].Verdict.Digest = Digest(&batch[i].Thread)
	}
	return save(batch)
}
