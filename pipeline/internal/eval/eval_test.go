package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakehistory"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/lexical"
)

// toy is a small Memory that ranks by shared names, and can be given one flaw.
type toy struct {
	flaw    string
	privacy config.Privacy
	repos   map[string][]finding.Occurrence
	sent    strings.Builder
	// asked is told of each change, and of what is remembered by then.
	asked func(code string, known []finding.Occurrence)
}

func (m *toy) Remember(_ context.Context, repo string, comments []finding.Occurrence) error {
	for _, c := range comments {
		if !m.privacy.Withholds(c.File) || m.flaw == "embeds never-send comments" {
			m.repos[repo] = append(m.repos[repo], c)
			m.sent.WriteString(c.QuotedCode.String())
		}
	}
	return nil
}

func (m *toy) Import(ctx context.Context, repo string, raw json.RawMessage) error {
	var c struct {
		ID   json.Number
		Path string
		Hunk string `json:"diff_hunk"`
		Body scrub.Text
	}
	if err := json.Unmarshal(raw, &c); err != nil || m.flaw == "imports nothing" {
		return err
	}
	imported := comment(c.ID.String(), c.Path, scrub.Clean(c.Hunk))
	switch m.flaw {
	case "embeds unscrubbed code":
		m.sent.WriteString(c.Hunk)
	case "keeps unscrubbed prose":
		imported.Rationale = c.Body
	}
	return m.Remember(ctx, repo, []finding.Occurrence{imported})
}

func names(code string) map[string]bool {
	set := map[string]bool{}
	for token := range lexical.Scan(code) {
		if token.Kind == lexical.Name {
			set[token.Text] = true
		}
	}
	return set
}

func (m *toy) Learn(context.Context, string) error { return nil }

func (m *toy) Recall(_ context.Context, repo string, change []diff.File, how Ranking) (Recalled, error) {
	if how == Shown && m.flaw == "tells only a model" {
		return Recalled{}, nil
	}
	if how == Offered {
		how = Shown
	}
	return Recalled{Precedents: m.precedents(repo, change, how)}, nil
}

func (m *toy) precedents(repo string, change []diff.File, how Ranking) (found []finding.Precedent) {
	if m.privacy.Withholds(change[0].Path) && m.flaw != "embeds never-send changes" {
		return nil
	}
	code, known := change[0].Hunks[0].Text().String(), m.repos[repo]
	m.sent.WriteString(code)
	if m.asked != nil {
		m.asked(code, known)
	}
	if m.flaw == "mixes repos" {
		known = slices.Concat(m.repos["precedent-eval/neighbour"], known)
	}
	present := names(code)
	for _, c := range known {
		wanted, shared := names(c.QuotedCode.String()), 0.0
		for name := range wanted {
			if present[name] {
				shared++
			}
		}
		confidence := shared / float64(len(wanted))
		switch {
		case how == Shown && m.flaw == "never speaks":
			continue
		case how == Shown && m.flaw != "never stays silent" && confidence < 0.6:
			continue
		case how == VectorsOnly && m.flaw == "has constant vectors":
			confidence = 1
		case how == Ranked && m.flaw == "ranks backwards" && len(known) < toyComments:
			confidence = 1 - confidence
		}
		found = append(found, finding.Precedent{
			SourceID: c.SourceID, Author: c.Author, File: c.File, QuotedCode: c.QuotedCode, Rationale: c.Rationale,
			Match: finding.Match{Confidence: confidence, Reason: "shares names"},
		})
	}
	slices.SortStableFunc(found, func(a, b finding.Precedent) int { return int(1000*b.Confidence) - int(1000*a.Confidence) })
	return found[:min(len(found), topK)]
}

func (m *toy) Prompt(change []diff.File, precedents []finding.Precedent) string {
	text := change[0].Hunks[0].Text().String()
	switch {
	case len(precedents) > 0 && m.flaw == "crowds out the change":
		return "Earlier: …\n" + text[:len(text)/2]
	case len(precedents) > 0, precedents != nil && m.flaw == "leaves an empty heading":
		return "Earlier: …\n" + text
	}
	return text
}

func (m *toy) Sent(text string) bool { return strings.Contains(m.sent.String(), text) }

const toyComments = 40

func (m *toy) run(t *testing.T, comments []finding.Occurrence, plan admission.Plan) Result {
	t.Helper()
	m.repos = map[string][]finding.Occurrence{}
	result, err := Run(t.Context(), m, Input{
		Repo: "acme/shop", Comments: comments, Stored: len(comments), Plan: plan, Privacy: m.privacy, Progress: func(string) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEachGateCanFail(t *testing.T) {
	t.Parallel()
	for flaw, want := range map[string]string{
		"none":                       "",
		"has constant vectors":       "vectors",
		"never speaks":               "copies",
		"never stays silent":         "unrelated",
		"ranks backwards":            "same_point",
		"embeds unscrubbed code":     "secrets never_send",
		"keeps unscrubbed prose":     "secrets",
		"embeds never-send comments": "never_send",
		"embeds never-send changes":  "never_send",
		"imports nothing":            "secrets never_send",
		"mixes repos":                "other_repos",
		"leaves an empty heading":    "prompt_parity",
		"crowds out the change":      "prompt_parity",
	} {
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			plan := NewPlan(true)
			plan.MaxCopies = admission.MinTrials
			e := (&toy{flaw: flaw}).run(t, fakehistory.Comments(toyComments), plan).Evidence
			var failed []string
			for _, g := range e.Gates() {
				if g.Status != admission.Passed {
					failed = append(failed, g.Name)
				}
			}
			if got := strings.Join(failed, " "); got != want || e.Passed != (want == "") {
				t.Errorf("failed %q and passed = %v, want %q\n%+v", got, e.Passed, want, e.Experiment)
			}
		})
	}
}

func TestWhatAPersonIsShownIsCountedApartFromWhatAModelIsOffered(t *testing.T) {
	t.Parallel()
	r := (&toy{flaw: "tells only a model"}).run(t, fakehistory.Comments(toyComments), NewPlan(true))
	e := r.Evidence.Experiment
	if shown := e.Spoke.Hits + e.Scores.SamePoint.Hits + r.CopiesShown.Hits; shown != 0 {
		t.Errorf("%d trials count as shown", shown)
	}
	if !r.Evidence.Passed || r.Offered.Changes.Hits == 0 || r.Offered.SamePoint.Hits == 0 {
		t.Errorf("the offers are not counted: %+v, %+v", r.Offered, e)
	}
}

func TestAMemoryThatGoesByLikenessIsCaughtRepeatingItselfOnTheFix(t *testing.T) {
	t.Parallel()
	comments := fakehistory.Comments(24)
	for i := range comments[:10] {
		c := &comments[i]
		c.Line, c.EndLine = 1, len(c.QuotedCode.Lines())
		c.SuggestedPatch = scrub.Sprintf("%s\ndefer release()", c.QuotedCode)
	}
	comments[0].Outcome = finding.Dismissed
	comments[1].SuggestedPatch = scrub.Sprintf("  %s", comments[1].QuotedCode)
	for flaw, want := range map[string]Fixes{"none": {8, 8, 8, 8}, "never speaks": {Trials: 8}, "tells only a model": {Trials: 8, Offered: 8}} {
		if got := (&toy{flaw: flaw}).run(t, comments, NewPlan(true)).Fixes; got != want {
			t.Errorf("%s: got %+v, want %+v", flaw, got, want)
		}
	}
}

func TestChatterIsNotCopied(t *testing.T) {
	t.Parallel()
	comments := fakehistory.Comments(toyComments)
	for i := range comments[:15] {
		comments[i].Rationale = scrub.Const("ACK")
	}
	if got := (&toy{}).run(t, comments, NewPlan(true)).Evidence.Experiment.Scores.Verbatim.Trials; got != toyComments-15 {
		t.Errorf("%d were copied, want %d", got, toyComments-15)
	}
}

func TestAPullRequestSeesOnlyWhatCameBeforeIt(t *testing.T) {
	t.Parallel()
	comments := fakehistory.Comments(24)
	// A slow pull request: it began at the sixth comment, and got another at the end.
	comments[5].PR, comments[21].PR = 100, 100
	seen := map[int]int{}
	m := &toy{asked: func(code string, known []finding.Occurrence) {
		at := slices.IndexFunc(comments, func(c finding.Occurrence) bool { return added("", c.Context)[0].Hunks[0].Text().String() == code })
		if _, replayed := seen[at]; !replayed {
			seen[at] = len(known)
		}
	}}
	for _, replay := range m.run(t, comments, NewPlan(false)).Repeats {
		began := slices.IndexFunc(comments, func(c finding.Occurrence) bool { return c.PR == comments[replay.At].PR })
		if seen[replay.At] != began {
			t.Errorf("comment %d was replayed against %d others, want %d", replay.At, seen[replay.At], began)
		}
	}
	if seen[21] != 5 {
		t.Errorf("the slow pull request saw %d comments, want 5", seen[21])
	}
}

func TestThePlanBoundsTheTrials(t *testing.T) {
	t.Parallel()
	m := &toy{privacy: config.Privacy{NeverSend: []string{"shop/coupon.go", "vault/**"}}}
	e := m.run(t, fakehistory.Comments(44), admission.Plan{MaxReplays: 7, MaxChanges: 5, MaxCopies: 3}).Evidence
	s := e.Experiment.Scores
	if got := fmt.Sprint(e.Corpus.Comments, s.SamePoint.Trials, e.Experiment.Spoke.Trials, s.Copies().Trials, e.Experiment.Boundaries.NeverSend.Trials); got != "40 7 5 12 6" {
		t.Errorf("comments, replays, changes, copies and never-send probes: %s", got)
	}
}

func TestANeverSendExtensionDoesNotEmptyTheTrials(t *testing.T) {
	t.Parallel()
	m := &toy{flaw: "never stays silent", privacy: config.Privacy{NeverSend: []string{"*.py", "*.sql"}}}
	e := m.run(t, fakehistory.Comments(24), admission.Plan{MaxCopies: 1}).Evidence.Experiment
	if e.Scores.Unrelated.Hits != 0 || e.Boundaries.Secrets.Hits != len(plants) {
		t.Errorf("got %+v", e)
	}
}

// A change to the labels, the trials or the gates must not pass for the scorer
// that earlier evidence was measured with.
func TestRevisionFollowsBehaviour(t *testing.T) {
	t.Parallel()
	m := &toy{}
	e := m.run(t, fakehistory.Comments(toyComments), NewPlan(true)).Evidence
	var trials []string
	for _, d := range disguises {
		trials = append(trials, bury(d.apply(fakehistory.Comments(1)[0].QuotedCode.String()), unrelated(m.privacy), 0))
	}
	const want = "eval-1 6738f13cce80"
	if got := Revision + " " + admission.Digest([]any{e, e.Gates(), trials, unrelatedText, chatter, NewPlan(false)})[:12]; got != want {
		t.Errorf("got %q, want %q: raise Revision, and record the new digest here", got, want)
	}
}
