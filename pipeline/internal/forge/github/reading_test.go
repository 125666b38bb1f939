package github

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/testkit/fakegithub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

func newFile(path string, lines int) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%[2]d @@\n%[3]s",
		path, lines, strings.Repeat("+x\n", lines))
}

func (r *rig) diffOf(t *testing.T, text string) ([]diff.File, []forge.Omitted) {
	t.Helper()
	r.repo.SetPull(fakegithub.Pull{Number: 8, Diff: text})
	pr, err := r.PullRequest(t.Context(), shop, 8)
	check(t, err)
	raw, omitted, err := r.Diff(t.Context(), shop, pr)
	check(t, err)
	files, err := diff.Parse(bytes.NewReader(raw))
	check(t, err)
	return files, omitted
}

func TestADiffTooLargeIsPutTogetherFromItsFiles(t *testing.T) {
	t.Parallel()
	const readable = `diff --git "a/caf\303\251 \"x\".go" "b/caf\303\251 \"x\".go"
--- "a/caf\303\251 \"x\".go"
+++ "b/caf\303\251 \"x\".go"
@@ -1,2 +1,2 @@ func main() {
 keep
-x
\ No newline at end of file
+y
diff --git a/old name.go b/new name.go
similarity index 100%
rename from old name.go
rename to new name.go
diff --git a/from.go b/to.go
rename from from.go
rename to to.go
--- a/from.go
+++ b/to.go
@@ -5 +5 @@
-a
+b
diff --git a/gone.go b/gone.go
deleted file mode 100644
--- a/gone.go
+++ /dev/null
@@ -1 +0,0 @@
-bye
`
	r := newRig(t)
	want, omitted := r.diffOf(t, readable+newFile("new.go", 2))
	if len(want) != 5 || len(omitted) != 0 || len(r.github.Requests("GET", "/files")) != 0 {
		t.Fatalf("a small diff gave %d files and omitted %v", len(want), omitted)
	}

	got, omitted := r.diffOf(t, readable+newFile("huge.sql", 21_000)+newFile("new.go", 2)+
		"diff --git a/logo.png b/logo.png\nindex 1111111..2222222 100644\nBinary files a/logo.png and b/logo.png differ\n")
	if d := cmp.Diff(want, got); d != "" {
		t.Error(d)
	}
	if len(omitted) != 2 || omitted[0].Path != "huge.sql" || omitted[1].Path != "logo.png" {
		t.Errorf("omitted %v, want huge.sql and logo.png", omitted)
	}
	refused := 0
	for _, req := range r.github.Requests("GET", "/pulls/8") {
		if req.Status == http.StatusNotAcceptable {
			refused++
		}
	}
	if refused != 1 {
		t.Errorf("was refused %d times, want once", refused)
	}
}

func TestFilesBeyondGitHubsListAreOwnedUpTo(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 3012 {
		text.WriteString(newFile(fmt.Sprintf("f%d.txt", i), 1))
	}
	r := newRig(t)
	r.repo.SetPull(fakegithub.Pull{Number: 8, Diff: text.String()})
	pr, err := r.PullRequest(t.Context(), shop, 8)
	check(t, err)
	raw, omitted, err := r.Diff(t.Context(), shop, pr)
	check(t, err)
	if n := bytes.Count(raw, []byte("diff --git")); n != 3000 || len(omitted) != 1 || omitted[0].Unlisted != 12 {
		t.Errorf("got %d files and omitted %v", n, omitted)
	}
}

func TestAFileTooLargeForGitHubCountsAsNone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.repo.SetCommit("aaa111", map[string]string{"big.txt": strings.Repeat("x", 2<<20)})
	if _, ok, err := r.File(t.Context(), shop, "aaa111", "big.txt"); ok || err != nil {
		t.Errorf("got %t, %v", ok, err)
	}
}

func TestReviewCommentsArePaged(t *testing.T) {
	t.Parallel()
	r, start := newRig(t), time.Date(2024, 1, 1, 0, 0, 0, 0, time.FixedZone("east", 3600))
	for i := range 250 {
		r.repo.AddComment(fakegithub.Comment{PR: 7, CreatedAt: start.Add(time.Duration(i) * time.Minute)})
	}
	for since, want := range map[time.Time][]int{{}: {100, 100, 50}, start.Add(140 * time.Minute): {100, 10}} {
		var got []int
		for page := ""; len(got) == 0 || page != ""; {
			raw, next, err := r.Comments(t.Context(), shop, since, page)
			check(t, err)
			got, page = append(got, len(raw)), next
		}
		if !cmp.Equal(got, want) {
			t.Errorf("since %v: got pages of %v, want %v", since, got, want)
		}
	}

	circle := newClient(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `</?page=1>; rel="next"`)
		_, _ = io.WriteString(w, "[]")
	})), ""))
	_, _, err := circle.Comments(t.Context(), shop, time.Time{}, "")
	wantFault(t, err, fault.ForgeRejected, false)
	_, err = circle.pullComments(t.Context(), shop, 7)
	wantFault(t, err, fault.InputTooLarge, false)
}

func TestThreadsLeaveOutStrangersUnlessTrusted(t *testing.T) {
	t.Parallel()
	for trust, want := range map[bool][2]forge.ThreadState{
		false: {{Resolved: true, Up: []string{"triager"}}, {Down: []string{"maintainer"}}},
		true:  {{Resolved: true, Up: []string{"triager"}, Down: []string{"stranger"}}, {Resolved: true, Down: []string{"maintainer"}}},
	} {
		r := newRig(t, func(_ *fakegithub.Server, o *Options) { o.TrustStrangers = trust })
		r.repo.SetPull(fakegithub.Pull{Number: 7, Author: "stranger"})
		r.repo.SetRole("triager", "triage")
		for range 100 { // a page
			r.repo.AddComment(fakegithub.Comment{PR: 7})
		}
		first := r.repo.AddComment(fakegithub.Comment{PR: 7, ResolvedBy: "maintainer", Up: []string{"triager"}, Down: []string{"stranger"}})
		second := r.repo.AddComment(fakegithub.Comment{PR: 7, ResolvedBy: "stranger", Down: []string{"maintainer"}})
		threads, err := r.Threads(t.Context(), shop, 7)
		check(t, err)
		states := threads.States
		got := [2]forge.ThreadState{states[strconv.FormatInt(first.ID, 10)], states[strconv.FormatInt(second.ID, 10)]}
		if d := cmp.Diff(want, got); d != "" {
			t.Errorf("trust %t: %s", trust, d)
		}
		if n := len(r.github.Requests("GET", "/stranger/permission")); n > 1 {
			t.Errorf("asked about one person %d times", n)
		}
	}
}

func TestThreadsAreOptionalButAnOutageIsNot(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status int
		body   string
		code   fault.Code
	}{
		{404, "", ""}, {401, "", ""}, {403, "", ""}, {405, "", ""}, {501, "", ""},
		{200, `{"errors":[{"type":"FORBIDDEN"}]}`, ""},
		{200, `{"errors":[{"extensions":{"code":"undefinedField"}}]}`, ""},
		{200, `{"errors":[{"message":"You have exceeded a secondary rate limit."}]}`, fault.ForgeRateLimited},
		{502, "", fault.ForgeUnavailable},
		{200, `{"errors":[{"message":"Something went wrong while executing your query."}]}`, fault.ForgeUnavailable},
		{200, `{"errors":[{"type":"RATE_LIMITED"}]}`, fault.ForgeRateLimited},
	} {
		c := newClient(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		})), ""))
		threads, err := c.Threads(t.Context(), shop, 7)
		if len(threads.States) > 0 || (len(threads.Unread) == 1) != (test.code == "") || (err == nil) != (test.code == "") || err != nil && !fault.Is(err, test.code) {
			t.Errorf("%d %s: got %v and error %v, want code %q", test.status, test.body, threads, err, test.code)
		}
	}
}

func TestCanWriteAsksGitHub(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		role, association string
		refusal           int
		want              bool
	}{
		{"write", "NONE", 0, true}, // a private member's association is hidden from an App
		{"maintain", "MEMBER", 0, true},
		{"triage", "MEMBER", 0, false},
		{"read", "COLLABORATOR", 0, false},
		{"", "MEMBER", 403, false},
		{"", "OWNER", 403, true},
		{"", "MEMBER", 404, true},
		{"", "CONTRIBUTOR", 404, false},
	} {
		r := newRig(t)
		r.repo.SetRole("asker", test.role)
		r.github.Fail(fakegithub.Fault{Status: test.refusal})
		if got, err := r.CanWrite(t.Context(), shop, forge.Author{Login: "asker", Trust: trust(test.association)}); err != nil || got != test.want {
			t.Errorf("%+v: got %t, %v", test, got, err)
		}
	}
}

func TestListsAreReadWholeWithoutALinkHeader(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ comments, step int }{
		"several pages": {250, pageSize}, "full pages only": {200, pageSize}, "a server that ignores the page": {pageSize, 0},
	} {
		c := newClient(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page, _ := strconv.Atoi(r.FormValue("page"))
			var items []string
			for id := max(page-1, 0) * test.step; id < test.comments && len(items) < pageSize; id++ {
				items = append(items, fmt.Sprintf(`{"id": %d}`, id+1))
			}
			_, _ = io.WriteString(w, "["+strings.Join(items, ",")+"]")
		})), ""))
		whole, err := c.pullComments(t.Context(), shop, 7)
		check(t, err)
		paged := map[string]bool{}
		for page, more := "", true; more; more = page != "" {
			var raw []forge.Comment
			raw, page, err = c.Comments(t.Context(), shop, time.Time{}, page)
			check(t, err)
			for _, comment := range raw {
				paged[comment.ID] = true
			}
		}
		if len(whole) != test.comments || len(paged) != test.comments {
			t.Errorf("%s: read %d and %d comments, want %d", name, len(whole), len(paged), test.comments)
		}
	}
}

func TestAnAnswerThatIsNoDiffIsNotAnEmptyChange(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{"", `{"number": 7}`} {
		c := newClient(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := answer
			if strings.HasSuffix(r.URL.Path, "/files") {
				body = `[{"filename": "a.go", "status": "added", "patch": "@@ -0,0 +1 @@\n+a()"}, {"filename": "huge.sql", "status": "removed"}]`
			}
			_, _ = io.WriteString(w, body)
		})), ""))
		raw, omitted, err := c.Diff(t.Context(), shop, forge.PullRequest{Number: 7, ChangedFiles: 2})
		check(t, err)
		files, err := diff.Parse(bytes.NewReader(raw))
		if err != nil || len(files) != 2 || len(files[0].Hunks) != 1 || !files[1].Deleted || len(omitted) != 0 {
			t.Errorf("answer %q: got %+v, omitted %v, %v", answer, files, omitted, err)
		}
	}
}
