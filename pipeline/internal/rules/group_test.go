package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/store"
)

// remark is a comment on one line, on a pull request.
type remark struct {
	pr                  int
	file, line, comment string
}

// draftsOf returns the rules of some remarks, whose source ids are their indexes.
func draftsOf(t *testing.T, remarks ...remark) []*Draft {
	t.Helper()
	h := NewHistory()
	for i, r := range remarks {
		var thread store.Judged
		thread.ID, thread.SourceID, thread.PR, thread.Line, thread.EndLine = int64(i+1), fmt.Sprint(i), r.pr, 9, 9
		thread.File, thread.QuotedCode, thread.Rationale, thread.Outcome = r.file, scrub.Clean(r.line), scrub.Clean(r.comment), finding.Accepted
		h.add(readSource(&thread))
	}
	drafts, err := h.Drafts(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(drafts, func(d *Draft) bool { return d.alone })
}

func membersOf(drafts []*Draft) (groups []string) {
	for _, d := range drafts {
		var ids []string
		for _, s := range d.Sources {
			ids = append(ids, s.SourceID)
		}
		groups = append(groups, strings.Join(slices.Sorted(slices.Values(ids)), " "))
	}
	return slices.Sorted(slices.Values(groups))
}

func TestThreadsAreGroupedByTheirPoint(t *testing.T) {
	t.Parallel()
	drafts := draftsOf(t,
		remark{1, "a.py", "doc = yaml.load(raw)", "Use `safe_load` instead."},
		remark{2, "b.py", "return yaml.load(stream)", "```suggestion\nreturn yaml.safe_load(stream)\n```"},
		remark{3, "c.py", "LIMIT = os.getenv('LIMIT')", "Hm. Environment settings should go through the settings registry."},
		remark{4, "d.py", "DEBUG = os.getenv('DEBUG')", "Could you move this to the settings registry, with the other environment settings?"},
		remark{5, "e.py", "total += price", "This counts a refund twice."},
	)
	if got := membersOf(drafts); !slices.Equal(got, []string{"0 1", "2 3"}) {
		t.Fatalf("got the groups %q", got)
	}
	var texts []string
	for _, d := range drafts {
		if texts = append(texts, d.Text.String()); !slices.Equal(d.Paths, []string{"**/*{.py,.pyi}"}) {
			t.Errorf("%q applies to %q", d.Text, d.Paths)
		}
	}
	if slices.Sort(texts); !slices.Equal(texts, []string{"Environment settings should go through the settings registry.", "Use `safe_load`, not `load`."}) {
		t.Errorf("got the texts %q", texts)
	}
}

func TestWhatIsNoRule(t *testing.T) {
	t.Parallel()
	const label = "_⚠️ Potential issue_ | _🟠 Major_\n\n"
	for name, remarks := range map[string][]remark{
		"one pull request": {{1, "a.go", "time.Sleep(wait)", "Use `sleepCtx` instead."}, {1, "b.go", "time.Sleep(pause)", "Use `sleepCtx` instead."}},
		"chatter":          {{1, "a.go", "run(job)", "Thanks, nice catch!"}, {2, "b.go", "run(task)", "Thanks, nice catch!"}},
		"typos":            {{1, "a.go", "// recieve it", "typo"}, {2, "b.go", "// teh end", "typo"}},
		"a tool's label":   {{1, "a.go", "run(job)", label + "The lock is taken twice."}, {2, "b.go", "n := len(rows)", label + "The count is stale."}},
		"a broad concern":  {{1, "a.go", "x := load()", "Maybe rename to cfg?"}, {2, "b.go", "func do() {", "I find the naming odd."}},
	} {
		if drafts := draftsOf(t, remarks...); len(drafts) > 0 {
			t.Errorf("%s: got %q", name, drafts[0].Text)
		}
	}
}

func TestAPointRaisedMoreOftenComesFirst(t *testing.T) {
	t.Parallel()
	var remarks []remark
	for pr := range 7 {
		r := remark{pr + 1, "a.go", fmt.Sprintf("time.Sleep(wait%d)", pr), "Use `sleepCtx` instead."}
		if pr < 2 {
			r.line, r.comment = fmt.Sprintf("http.Get(url%d)", pr), "Use `fetchLimited` instead."
		}
		remarks = append(remarks, r)
	}
	if drafts := draftsOf(t, remarks...); len(drafts) != 2 || len(drafts[0].Sources) != 5 {
		t.Errorf("got the groups %q, with the first of %d threads", membersOf(drafts), len(drafts[0].Sources))
	}
}

func TestARuleNamesTheWholeOfAQualifiedName(t *testing.T) {
	t.Parallel()
	for other, want := range map[string]string{"clock.Now": "Use `clock.Now`, not `time.Now`.", "clock.Since": "Use `clock` where it applies."} {
		drafts := draftsOf(t,
			remark{1, "a.go", "start := time.Now()", "`clock.Now` instead, here"},
			remark{2, "b.go", "row.Age = time.Now().Sub(born)", "`" + other + "` instead, as above"},
		)
		if len(drafts) != 1 || drafts[0].Text.String() != want {
			t.Errorf("with %s: got %+v, want %s", other, drafts, want)
		}
	}
}
