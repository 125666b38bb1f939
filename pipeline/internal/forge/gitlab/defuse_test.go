package gitlab

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakegitlab"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

var hostile = []string{
	"\n", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\f", "\u2028", "\x00", "word", "é",
	"\n/merge\n", "\n/close", "/approve", "\n/CLOſE\n", "\n/label ~bug\n", "\n\r/clo\rse\n", "\n/title `x`\n", "/", "close", "// note", "\n/* a */\n",
	"`", "``", "\n```\n", "\n````\n", "\n``\r`\n", "\n```go\n", "\n```plantuml\n", "\n```suggestion:-9+9\n", "\n~~~\n", "\n ```\n",
	"\n>>>\n", "> ", "- ", "1. ", "\n<div>\n", "\n</div>\n", "<!--", "-->", `\`, "|", "\n---\n",
	"@all", "#1", "!2", "&3", "&#35;4", "~bug", "%v1", "$", "$$", "[[", "]]", "[[_TOC_]]", "[issue:5]", "http://a.example/#6", "](", "*",
}

func hostileText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(12) {
		text.WriteString(hostile[random.IntN(len(hostile))])
	}
	// Now and then it is so long that it is cut.
	if random.IntN(150) == 0 {
		return strings.Repeat(text.String(), 11_000/(text.Len()+1))
	}
	return text.String()
}

// fill reaches every field, so that one which is added later is tested too.
func fill(random *rand.Rand, v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[scrub.Text]():
		v.Set(reflect.ValueOf(scrub.Clean(hostileText(random))))
	case v.Kind() == reflect.String:
		v.SetString(hostileText(random))
	case v.Kind() == reflect.Bool:
		v.SetBool(random.IntN(3) == 0)
	case v.Kind() == reflect.Int:
		v.SetInt(random.Int64N(4))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(random, v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		n := random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(random, v.Index(i))
		}
	}
}

func hostilePublication(random *rand.Rand) (pub forge.Publication) {
	fill(random, reflect.ValueOf(&pub).Elem())
	var precedents, rules []string
	for i := range pub.Summary.Grounds.Precedents {
		p := &pub.Summary.Grounds.Precedents[i]
		p.SourceID, p.URL, p.Outcome = fmt.Sprint(i), "https://git.example/"+p.URL, finding.Dismissed
		precedents = append(precedents, p.SourceID)
	}
	for _, r := range pub.Summary.Grounds.Rules {
		rules = append(rules, r.ID)
	}
	for i := range pub.Inline {
		f := &pub.Inline[i]
		f.Fingerprint, f.Precedents, f.Rules = fmt.Sprint(i), finding.NewIDs(precedents...), finding.NewIDs(rules...)
		f.EndLine *= 1 + 50*random.IntN(2) // too many lines for a suggestion
	}
	return pub
}

// recorder is a forge that only keeps what it is sent.
type recorder struct {
	forge.Adapter
	dialect forge.Dialect
	drafts  []forge.Draft
	own     []forge.OwnComment
}

func (r *recorder) Dialect() forge.Dialect { return r.dialect }

func (r *recorder) OwnInline(context.Context, string, int) ([]forge.OwnComment, error) {
	return r.own, nil
}

func (r *recorder) OwnConversation(context.Context, string, int) ([]forge.OwnComment, error) {
	return r.own, nil
}

func (r *recorder) PostInline(ctx context.Context, repo string, pr int, review forge.Review) error {
	r.drafts = append(r.drafts, review.Drafts...)
	_, err := r.PostSummary(ctx, repo, pr, "", review.Drafts[0].Body)
	return err
}

func (r *recorder) PostReply(ctx context.Context, repo string, pr int, _, body string) error {
	_, err := r.PostSummary(ctx, repo, pr, "", body)
	return err
}

func (r *recorder) PostSummary(_ context.Context, _ string, _ int, _, body string) (forge.OwnComment, error) {
	id := fmt.Sprint(len(r.own) + 1)
	r.own = append(r.own, forge.OwnComment{ID: id, ThreadID: id, Body: body, URL: "https://git.example/a/b/-/merge_requests/1#note_" + id})
	return r.own[len(r.own)-1], nil
}

// hostileRuns gives check all that each of many reviews, and two answers, would post.
func hostileRuns(t *testing.T, dialect forge.Dialect, runs uint64, check func(seed uint64, sent *recorder)) {
	for seed := range runs {
		random, sent := rand.New(rand.NewPCG(seed, 1)), &recorder{dialect: dialect}
		client := forge.NewClient(sent, 0)
		client.Patience = 0
		_, err := client.Publish(t.Context(), shop, hostilePublication(random))
		forgetest.Check(t, err)
		for to, thread := range []string{"", "1"} {
			forgetest.Check(t, client.Answer(t.Context(), shop, forge.Answer{To: fmt.Sprint(to), ThreadID: thread, Text: scrub.Clean(hostileText(random))}, nil))
		}
		check(seed, sent)
	}
}

var extractors = map[string]func(string) (string, []string){"pattern": fakegitlab.ExtractByPattern, "Markdown": fakegitlab.ExtractByMarkdown}

var (
	inert = regexp.MustCompile(`\bhttps?://\S+|\\.|&#(35|45|91|92|93|96|126);|&#38;#`)
	live  = regexp.MustCompile(`@\w|(^|[^&])#\d|!\d|&#38;\d|[~%]\w|\$|\[\[|>>>|\[issue:`)
)

func TestNoTextBecomesAQuickAction(t *testing.T) {
	t.Parallel()
	hostileRuns(t, new(Client).Dialect(), 400, func(seed uint64, sent *recorder) {
		for _, c := range sent.own {
			for name, extract := range extractors {
				if stored, actions := extract(c.Body); len(actions) > 0 || stored != c.Body {
					t.Fatalf("seed %d: by %s, GitLab would run %q, or store other text than:\n%s", seed, name, actions, c.Body)
				}
			}
			for _, block := range fakegitlab.Blocks(c.Body) {
				if block.Label == "plantuml" || block.Label == "suggestion:-9+9" {
					t.Fatalf("seed %d: a block keeps the label %s:\n%s", seed, block.Label, c.Body)
				}
				forge.OutsideCode(block.Source, func(text string) string {
					if found := live.FindString(inert.ReplaceAllString(text, " ")); found != "" && !block.Fenced {
						t.Fatalf("seed %d: %q is live in %q", seed, found, block.Source)
					}
					return text
				})
			}
		}
		for _, d := range sent.drafts {
			want := strings.ReplaceAll(d.Suggestion.String(), "\r", "")
			offered := !d.Removed && !d.Suggestion.TrimSpace().IsZero() && d.EndLine-d.Line <= maxSuggestionReach
			exact := func(b fakegitlab.Block) bool { return strings.HasPrefix(b.Label, "suggestion:") && b.Code == want }
			if offered != slices.ContainsFunc(fakegitlab.Blocks(d.Body), exact) {
				t.Fatalf("seed %d: want the suggestion %q offered: %t, in:\n%s", seed, want, offered, d.Body)
			}
		}
	})
}

// This shows that the test above can fail, in each kind of post and by each extractor.
func TestWithoutDefusingTheSameTextWouldRun(t *testing.T) {
	t.Parallel()
	dialect, ran := new(Client).Dialect(), map[string]int{}
	dialect.Defuse = nil
	hostileRuns(t, dialect, 40, func(_ uint64, sent *recorder) {
		for _, c := range sent.own {
			for name, extract := range extractors {
				if _, actions := extract(c.Body); len(actions) > 0 {
					ran[name+" "+strings.FieldsFunc(c.Body, func(r rune) bool { return r == ':' || r == ' ' })[2]]++
				}
			}
		}
	})
	if len(ran) != 6 {
		t.Errorf("want actions from findings, summaries and answers by both extractors, got %v", ran)
	}
}

func TestDefusingChangesLittle(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		"/merge now":                          `\/merge now`,
		"/usr/bin is no command, nor a/b":     "",
		"```suggestion:-0+0\n// a\n/* b\n```": "",
		"```\n/close\n\tx\n```\nafter":        " ```\n /close\n \tx\n ```\nafter",
		"See #1, !2 and `#3`, not C# or 5%":   "See \\#1, \\!2 and `#3`, not C# or 5%",
		"&#96; and &#38;7 cost $5":            `&#96; and \&7 cost \$5`,
		"[#4](https://a.example/b#note_4)":    `[\#4](https://a.example/b#note_4)`,
		`\# stays`:                            "",
		">>>\n[[_TOC_]] \r\n":                 "\\>\\>\\>\n\\[\\[_TOC_]]",
	} {
		if want == "" {
			want = body
		}
		if got := defuse(body); got != want {
			t.Errorf("%q became %q, want %q", body, got, want)
		}
	}
}

func TestNeitherAPostNorAnEditRunsAnything(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		r := newRig(t, func(s *fakegitlab.Server) { s.Old = old })
		pr, head := r.open(fakegitlab.Pull{})
		f := forgetest.InlineAt(1, finding.High)
		f.Rationale, f.Suggestion = scrub.Const("Fine.\n/approve"), scrub.Const("```\n/merge\n")
		pub := forge.Publication{PR: pr, HeadSHA: head, Inline: []forge.Inline{f}}
		for _, text := range []string{"/close", "/lock\r\n", "/lock\r\n"} {
			pub.Summary.Text = scrub.Clean(text)
			_, err := r.client.Publish(t.Context(), shop, pub)
			forgetest.Check(t, err)
		}
		thread := id(r.Notes(pr)[0].ID)
		forgetest.Check(t, r.client.Answer(t.Context(), shop, forge.Answer{PR: pr, To: "1", ThreadID: thread, Text: scrub.Const("/rebase")}, nil))
		if ran, edits := r.Ran(), len(r.Requests("PUT", "")); len(ran) > 0 || edits != 1 || len(r.Notes(pr)) != 3 {
			t.Errorf("ran %q, with %d edits and %d notes", ran, edits, len(r.Notes(pr)))
		}
		forgetest.Check(t, r.client.PostReply(t.Context(), shop, pr, thread, "Raw.\n/close"))
		wantEqual(t, r.Ran(), []string{"/close"})
	}
}
