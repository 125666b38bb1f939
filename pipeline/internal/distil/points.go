package distil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/prompt"
	"precedent/store"
)

const mergeSystem = `You turn lessons from one repository's code reviews into the team's rules.

` + untrusted + `

Earlier lessons have ids such as E1, and have already been compared with each other. New lessons have ids such as N1, with a line that was flagged and, if it is known, what replaced it. Find every set of two or more lessons that make the same point and that includes a new one.

Lessons make the same point if one sentence in a style guide would cover them and would tell an author exactly what to do. The same topic is not enough: "check the result in tests" and "check the result in library code" can be two rules, and asking for a thing is not the same as objecting to it. Leave out a lesson that has no match.

Answer with one JSON object and nothing else:
{"points": [{"ids": ["E3", "N1"], "text": "...", "pattern": "...", "unless": "..."}]}

- ids: each id in at most one point.
- text: the rule, as one imperative sentence of at most 20 words.
- pattern: an RE2 regular expression that matches a single line which breaks the rule, and hardly any sound line. It is tested against the flagged lines, their fixes and the whole repository. Give "" if no one line can show the mistake.
- unless: an RE2 regular expression for lines that the pattern should pass over, or "".`

const mergeSchema = `{
	"type": "object", "additionalProperties": false, "required": ["points"],
	"properties": {"points": {"type": "array", "items": {
		"type": "object", "additionalProperties": false, "required": ["ids", "text", "pattern", "unless"],
		"properties": {
			"ids": {"type": "array", "items": {"type": "string"}},
			"text": {"type": "string"}, "pattern": {"type": "string"}, "unless": {"type": "string"}
		}
	}}}
}`

var mergeFormat = model.Format[[]model.Object]{
	Schema: model.Schema{
		Name: "points", JSON: mergeSchema, Keys: []string{"points"},
		Reminder: `That could not be read. Reply with one JSON object and nothing else: {"points": [{"ids", "text", "pattern", "unless"}]}.`,
	},
	Decode: func(objects []model.Object) ([]model.Object, error) {
		if points, ok := items(objects, "points"); ok {
			return points, nil
		}
		return nil, errors.New("it held no list of points")
	},
}

// entry is a line of the prompt: a lesson, or a point with all its lessons.
type entry struct {
	text    scrub.Text
	point   store.Point
	members []int64
}

// Merged is what came of comparing some new lessons with the rest. All ids are of occurrences.
type Merged struct {
	Compared []int64
	Points   []store.Point
	Members  [][]int64
}

// Tokens of one lesson in a prompt, and in an answer, at a guess.
const lessonTokens, pointTokens = 70, 20

// NewAtOnce is how many new lessons go into one prompt. They get half of it.
func (d Distiller) NewAtOnce() int {
	const most = 150
	return max(min(most, d.room(scrub.Const(mergeSystem))/2/lessonTokens, d.Chat.MaxOutputTokens/(2*pointTokens)), 1)
}

// MergeTokens is the most that merging so many new lessons can take.
func (d Distiller) MergeTokens(lessons int) (calls, input, output int) {
	calls = (lessons + d.NewAtOnce() - 1) / d.NewAtOnce()
	return calls, min(calls*d.MaxInputTokens, calls*(lexical.Tokens(mergeSystem)+lessons*pointTokens)+lessons*lessonTokens), lessons * pointTokens
}

// Merge compares the lessons of the fresh threads with each other, and with as
// many of the earlier lessons and points as fit. It may take only some of them.
func (d Distiller) Merge(ctx context.Context, fresh []store.Judged, earlier []store.Lesson, points map[int64]store.Point) (Merged, error) {
	entries, news := map[string]entry{}, make([]scrub.Text, len(fresh))
	for i := range fresh {
		entries[fmt.Sprint("N", i+1)] = entry{members: []int64{fresh[i].ID}}
		news[i] = scrub.Sprintf("N%d %s", i+1, showLesson(&fresh[i]))
	}
	user := prompt.Fence(scrub.Const("new"), scrub.Join(news, "\n"))
	var olds []scrub.Text
	room := d.room(scrub.Const(mergeSystem)) - lexical.Tokens(user.String())
	for i, e := range nearest(earlierEntries(earlier, points), fresh, room) {
		entries[fmt.Sprint("E", i+1)] = e
		olds = append(olds, scrub.Sprintf("E%d %s", i+1, e.text))
	}
	if len(olds) > 0 {
		user = scrub.Sprintf("%s\n\n%s", prompt.Fence(scrub.Const("earlier"), scrub.Join(olds, "\n")), user)
	}
	answer, err := ask(ctx, d, mergeFormat, scrub.Const(mergeSystem), user)
	switch {
	case tooMuch(err) && len(fresh) > 1:
		d.MaxInputTokens = d.MaxInputTokens * 2 / 3
		return d.Merge(ctx, fresh[:len(fresh)/2], earlier, points)
	case tooMuch(err):
		err = probe(ctx, d, mergeFormat, scrub.Const(mergeSystem), prompt.Fence(scrub.Const("new"), scrub.Const("N1 Close what you open.")))
	}
	if err != nil {
		return Merged{}, err
	}
	var merged Merged
	for _, t := range fresh {
		merged.Compared = append(merged.Compared, t.ID)
	}
	for _, item := range answer {
		merged.add(item, entries)
	}
	return merged, nil
}

// add takes a point's members out of entries, so that none is used twice. A point
// must bring in a new lesson, or one comment could have all the earlier ones reworded.
func (m *Merged) add(item model.Object, entries map[string]entry) {
	given, _ := item.Field("ids").([]any)
	var ids []string
	for _, value := range given {
		if id := fmt.Sprint(value); entries[id].members != nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if len(ids) < 2 || !slices.ContainsFunc(ids, func(id string) bool { return id[0] == 'N' }) {
		return
	}
	p := store.Point{Text: sentence(item.Text("text")), Pattern: item.Text("pattern").String(), Unless: item.Text("unless").String()}
	var members []int64
	for _, id := range ids {
		e := entries[id]
		delete(entries, id)
		members = append(members, e.members...)
		if p.Pattern == "" {
			p.Pattern, p.Unless = e.point.Pattern, e.point.Unless
		}
	}
	m.Points, m.Members = append(m.Points, p), append(m.Members, members)
}

func showLesson(t *store.Judged) scrub.Text {
	const mostBytes = 110
	oneLine := func(lines []string) scrub.Text {
		return scrub.Shorten(scrub.Clean(strings.Join(strings.Fields(strings.Join(lines, " ")), " ")), mostBytes)
	}
	flaw := judge.FlawOf(&t.Thread)
	changed := func(lines, others []string) []string {
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	}
	flagged := flaw.Lines[len(flaw.Lines)-1:]
	if lines := changed(flaw.Lines, flaw.Fix); flaw.Fixed && len(lines) > 0 {
		flagged = lines
	}
	text := scrub.Sprintf("%s\n  flagged: %s", t.Verdict.Lesson, oneLine(flagged))
	if fix := oneLine(changed(flaw.Fix, flaw.Lines)); !fix.IsZero() {
		text = scrub.Sprintf("%s\n  fix: %s", text, fix)
	}
	return text
}

func earlierEntries(lessons []store.Lesson, points map[int64]store.Point) (entries []entry) {
	at := map[int64]int{}
	for _, l := range lessons {
		i, seen := at[l.Point]
		if !seen || l.Point == 0 {
			i, at[l.Point] = len(entries), len(entries)
			entries = append(entries, entry{text: cmp.Or(points[l.Point].Text, l.Text), point: points[l.Point]})
		}
		entries[i].members = append(entries[i].members, l.OccurrenceID)
	}
	return entries
}

// nearest returns as many entries as fit, preferring those that share the most words with one new lesson.
func nearest(entries []entry, fresh []store.Judged, room int) (kept []entry) {
	having := map[string][]int{}
	for i, t := range fresh {
		for _, stem := range stems(t.Verdict.Lesson) {
			having[stem] = append(having[stem], i)
		}
	}
	near := make(map[int64]float64, len(entries))
	for _, e := range entries {
		shared := map[int]float64{}
		for _, stem := range stems(e.text) {
			for _, i := range having[stem] {
				shared[i] += 1 / float64(len(having[stem])+2)
			}
		}
		near[e.members[0]] = slices.Max(append(slices.Collect(maps.Values(shared)), 0))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(near[b.members[0]], near[a.members[0]]) })
	const idTokens = 4
	for _, e := range entries {
		if room -= lexical.Tokens(e.text.String()) + idTokens; room < 0 {
			break
		}
		kept = append(kept, e)
	}
	return kept
}

func stems(text scrub.Text) []string {
	words := lexical.Split(text.String())
	for i, word := range words {
		words[i] = codeindex.Stem(word)
	}
	slices.Sort(words)
	return slices.Compact(words)
}
