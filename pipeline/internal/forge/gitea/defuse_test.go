package gitea

import (
	"html"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/internal/testkit/giteatest"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/forgetest"
)

func TestAModelsWordsStayWordsOnGitea(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.gitea.Do(t, maintainer, r.gitea.Route("POST", "/issues"), giteatest.Object{"title": "Number two"}, nil)
	image := r.gitea.URL + "/pixel.png"
	lines := []string{
		"This fixes #2 and closes " + r.gitea.Path + "#2, or !2.", "#2 comes first.", "Ask @" + giteatest.Reader + " about <T> &amp; &#35;2.",
		"Both $total$ and $ a $ cost $5.", "$$", "[[pixel.png]] [[[label|target]]] [[!pixel.png]] m[i][j]",
	}
	const code = "echo $a$ [[ -n x ]] # fixes #2"
	text := scrub.Clean(strings.Join(lines, "\n") + "\n[[" + image + "]]\n$`" + code + "`$\n```sh\n" + code + "\n```")
	f := forgetest.InlineAt(1, finding.High)
	f.Rationale = text
	published, err := r.Publish(t.Context(), r.repo, forge.Publication{PR: r.pr, HeadSHA: r.head, Inline: []forge.Inline{f}, Summary: forge.Summary{Text: text}})
	check(t, err)
	thread := published.Comments[f.Fingerprint]
	check(t, r.Answer(t.Context(), r.repo, forge.Answer{PR: r.pr, To: thread.ID, ThreadID: thread.ID, Text: text}, nil))
	if n := strings.Count(thread.Body, code); n != 2 {
		t.Errorf("the code was changed:\n%s", thread.Body)
	}

	drawn := strings.Split(r.gitea.Page(t, "/pulls/%d", r.pr), `<div class="render-content markup`)[2:] // after the description
	shown := 0
	for _, part := range drawn {
		part, _, _ = strings.Cut(part, `class="raw-content`)
		if !strings.Contains(part, "comes first") {
			continue
		}
		shown++
		forgetest.WantText(t, strings.ReplaceAll(html.UnescapeString(part), "\u200b", ""), lines...)
		for _, live := range []string{"<img", "language-math", "ref-issue", "mention"} {
			if strings.Contains(part, live) {
				t.Errorf("the page has %s in:\n%s", live, part)
			}
		}
	}
	var notes []struct{ Type string }
	r.gitea.Do(t, maintainer, r.gitea.Route("GET", "/issues/2/timeline"), nil, &notes)
	if shown != 3 || len(notes) > 0 {
		t.Errorf("the page shows the text %d times, and the issue has the notes %v", shown, notes)
	}
}
