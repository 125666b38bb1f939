package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/jsonscan"
	"precedent/store"
)

const (
	// maxRuleBytes bounds the rules of a file, which are held until its end.
	maxRuleBytes = 256 << 20
	maxRules     = 100_000
	// clockSlack is how far ahead of ours the clock of an exporter may be.
	clockSlack = 24 * time.Hour
)

// longAgo dates a decision that a file gives no time for. Any other is later.
var longAgo = time.Unix(0, 0).UTC()

// gathering puts rules together from their rows.
type gathering struct {
	rules []*gathered
	byID  map[[2]string]*gathered
	bytes int
}

type gathered struct {
	Rule
	repo string
	line int // of its first row
	head ruleHead
	// refusal is set once a row of it is bad.
	refusal *Record
}

// emitRow reads a row of our own format that starts on the given line.
func (f *file) emitRow(line int, fields row) error {
	cell := strings.TrimSpace(fields["rules"])
	if cell == "" || slices.Contains(blanks, strings.ToLower(cell)) {
		return f.emit(line, f.fromRow(line, fields))
	}
	c := cells{row: fields}
	repo := c.repo(f.Sites)
	var r Record
	// A repo with no thread exports each rule as a row of its own.
	if c.bad != nil || c.word("file")+c.word("quoted_code")+c.word("rationale") != "" {
		r = f.fromRow(line, fields)
		if err := f.emit(line, r); err != nil || c.bad != nil {
			return err
		}
	}
	var parts []json.RawMessage
	if jsonscan.Unmarshal([]byte(cell), &parts) != nil {
		return f.emit(line, badRow(BadRule, "rules is not a JSON list of objects"))
	}
	for _, raw := range parts {
		if bad := f.gathering.add(line, repo, raw, r); bad == nil {
			f.good++
		} else if err := f.emit(line, *bad); err != nil {
			return err
		}
	}
	return nil
}

// add takes one element of a row's rules. It returns a problem only if no rule can be blamed.
func (all *gathering) add(line int, repo string, raw []byte, on Record) *Record {
	var part ruleRow
	err := json.Unmarshal(raw, &part)
	if err != nil {
		// Decoding may have stopped before the id.
		var named struct{ ID string }
		_ = json.Unmarshal(raw, &named)
		part.ID = named.ID
	}
	if part.ID == "" {
		bad := badRow(BadRule, `a rule is not an object with an "id"`)
		return &bad
	}
	key := [2]string{repo, part.ID}
	g := all.byID[key]
	if all.bytes += len(raw); all.bytes > maxRuleBytes || g == nil && len(all.rules) == maxRules {
		bad := badRow(BadRule, "the file has more than %d rules, or %d MiB of them; split it", maxRules, maxRuleBytes>>20)
		return &bad
	}
	if g == nil {
		g = &gathered{repo: repo, line: line, head: part.ruleHead}
		all.rules, all.byID[key] = append(all.rules, g), g
	}
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
		err = fmt.Errorf("%s holds the wrong kind of value", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
	} else if err == nil {
		err = g.add(line, part, on)
	}
	if err != nil && g.refusal == nil {
		refusal := RefuseRule(line, part.ID, err.Error())
		g.refusal = &refusal
	}
	return nil
}

// RefuseRule returns the record that says why a rule is not imported.
func RefuseRule(line int, id, why string) Record {
	r := badRow(BadRule, "rule %.40s: %s", prose(id), why)
	r.Line = line
	return r
}

func (g *gathered) add(line int, part ruleRow, on Record) error {
	decided, ok := exactTime(part.DecidedAt)
	switch {
	case !ok || time.Until(decided) > clockSlack:
		return errors.New("decided_at is not a past time like 2024-03-01T12:00:00Z")
	case max(len(part.Sentence), len(part.Example)) > maxNameBytes:
		return fmt.Errorf("a sentence or an example is longer than %d bytes", maxNameBytes)
	case decided.Before(g.DecidedAt):
		return nil // Two exports were joined, and this row is of the older.
	case decided.After(g.DecidedAt):
		*g = gathered{repo: g.repo, line: line, head: part.ruleHead, refusal: g.refusal}
		g.DecidedAt = decided
	case !reflect.DeepEqual(g.head, part.ruleHead):
		return fmt.Errorf("it differs from the same rule on line %d; make the same change on each of its rows", g.line)
	}
	if part.Text != "" && g.Text.IsZero() {
		g.Text, g.WordedFrom = prose(part.Text), on.ThreadID
	}
	if t := on.Thread; t != nil && part.Position > 0 {
		source := RuleThread{position: part.Position, Voices: []Voice{{t.Author, t.CreatedAt}}, RuleSource: store.RuleSource{
			SourceID: t.SourceID, Sentence: prose(part.Sentence), Example: scrub.Clean(part.Example),
		}}
		if on.Swappable {
			source.Voices[0].At = time.Time{} // Its age is not known yet.
		}
		if g.wording() == finding.ByModel {
			for _, reply := range t.Replies {
				source.Voices = append(source.Voices, Voice{reply.Author, reply.CreatedAt})
			}
		}
		g.Threads = append(g.Threads, source)
	}
	return nil
}

func (g *gathered) wording() finding.Wording { return cmp.Or(g.head.WordedBy, finding.ByPerson) }

// record returns the whole rule, or why there is none.
func (g *gathered) record() Record {
	const longestTopic = 16
	r, head := g.Rule, g.head
	r.ID, r.Status, r.WordedBy, r.DoNotRaise = head.ID, head.Status, g.wording(), head.DoNotRaise
	r.Paths, r.Pattern, r.Unless, r.Topic = head.Paths, head.Pattern, head.Unless, head.Topic
	switch {
	case g.refusal != nil:
		return *g.refusal
	case !slices.Contains([]finding.Wording{finding.ByComment, finding.BySummary, finding.ByModel, finding.ByPerson}, r.WordedBy):
		return RefuseRule(g.line, r.ID, "worded_by is not comment, summary, model or person")
	case len(r.Topic) > longestTopic || strings.Trim(r.Topic, "0123456789abcdef") != "":
		return RefuseRule(g.line, r.ID, "topic is not as it was exported; leave it out")
	case head.Sources == 0 && len(r.Threads) == 0:
		r.WordedBy = finding.ByPerson // Only such a rule can stand without a source.
	}
	if r.WordedBy != finding.ByComment {
		r.WordedFrom = ""
	}
	// Learning would otherwise take it for its own, and undo it.
	if r.DecidedAt.IsZero() && (r.Status != finding.Proposed || r.WordedBy == finding.ByPerson) {
		r.DecidedAt = longAgo
	}
	seen := map[string]bool{}
	r.Threads = slices.DeleteFunc(r.Threads, func(t RuleThread) bool {
		again := seen[t.SourceID]
		seen[t.SourceID] = true
		return again
	})
	slices.SortStableFunc(r.Threads, func(a, b RuleThread) int { return cmp.Compare(a.position, b.position) })
	r.Missing = max(int(head.Sources)-len(r.Threads), 0)
	if r.reword(); r.Text.IsZero() && r.Missing > 0 {
		return Record{} // It went with its threads, which are reported.
	}
	return Record{Line: g.line, Repo: g.repo, Rule: &r}
}

// emitRules comes last, so that a rule is whole and its threads are stored before it.
func (f *file) emitRules() error {
	for _, g := range f.gathering.rules {
		if r := g.record(); r.Rule != nil || r.Skip != "" {
			if err := f.visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}
