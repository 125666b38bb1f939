package forgetest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"precedent/pipeline/internal/forge"
)

// The accounts that every server has.
const (
	Us         = "precedent-bot" // may push
	Maintainer = "maintainer"    // may push
	Reader     = "reader"        // has a role in the repo, but may not push
	Stranger   = "stranger"      // has none
)

// Server is one public repo on a forge, real or fake, as the suite arranges and
// inspects it. It begins with no commit, and its default branch is "main".
// Parallel tests use it at once, each on a pull request of its own.
type Server interface {
	Info() Info
	// Connect returns a new adapter, as a new process would have, signed in as Us.
	// The address is a proxy's, and stands for Info.URL.
	Connect(t *testing.T, url string) forge.Adapter
	// Kind sorts the adapter's requests. It is "" for those of no kind below.
	Kind(*http.Request) Request

	// Commit puts a commit with exactly these files at the head of the default branch.
	Commit(t *testing.T, files Files) (sha string)
	// Open has the Maintainer open a pull request from the head of the default branch.
	Open(t *testing.T, pull Pull) (pr int, head string)
	// Push adds a commit to a pull request.
	Push(t *testing.T, pr int, change Change) (head string)
	// Close closes a pull request, or merges it.
	Close(t *testing.T, pr int, merge bool)

	// Comment writes an inline comment at the pull request's head, and returns its id.
	Comment(t *testing.T, pr int, remark Remark) (id string)
	// Say writes in the pull request's conversation.
	Say(t *testing.T, pr int, author, body string)
	// Delete removes an inline comment.
	Delete(t *testing.T, pr int, id string)
	// Resolve has the Maintainer resolve the thread that begins with that comment.
	Resolve(t *testing.T, pr int, id string)
	// React gives an inline comment a thumb.
	React(t *testing.T, pr int, id, author string, up bool)

	// Posted returns all that stands on a pull request, whoever wrote it.
	Posted(t *testing.T, pr int) Posted
	// Status returns what stands on a commit under forge.StatusName: its State, Description and URL.
	Status(t *testing.T, sha string) forge.Status
}

// Info says where a Server is, and how it differs from others.
type Info struct {
	// URL has no path. Repo is the whole name, and Path the forge's own part of it.
	URL, Repo, Path string
	// Token is what Connect signs in with.
	Token string
	// PageSize is the most that one page of a list holds.
	PageSize int
	// Ranges is set if a comment can be on several lines. Otherwise it goes on the last.
	Ranges bool
}

// Files are the contents of a commit, by path.
type Files = map[string]string

// Change is a pull request's head, beside the commit that it branched from.
type Change struct{ Before, After Files }

// Pull is a pull request to open. A server marks a draft in its own way, which may add to the Title.
type Pull struct {
	Title, Body string
	Draft       bool
	Change
}

// Remark is an inline comment to write.
type Remark struct {
	Author, Body, Path string
	// Line is numbered as in the old file if Removed is set. It is an added line or a removed one.
	Line    int
	Removed bool
	// ReplyTo, if set, is the first comment of a thread, which is in the place that is given above.
	ReplyTo string
}

// Posted is what stands on a pull request, oldest first.
type Posted struct {
	// Reviews counts our batches of inline comments, on a forge that has them.
	Reviews      int
	Inline       []Placed
	Conversation []string
}

// Placed is an inline comment. StartLine is 0 for a comment on one line.
type Placed struct {
	ID, Commit, Body string
	// ThreadID is the ID of the first comment in the thread that the forge's page shows it in.
	ThreadID        string
	StartLine, Line int
	Removed         bool
}

// Diff writes the change as git would, for a fake to serve. Each file has one
// hunk, and the suite's files are such that git would give no more.
func (c Change) Diff() string {
	both := Files{}
	maps.Copy(both, c.Before)
	maps.Copy(both, c.After)
	var out strings.Builder
	for _, path := range slices.Sorted(maps.Keys(both)) {
		before, after := c.Before[path], c.After[path]
		if before == after {
			continue
		}
		from, to, mode := "a/"+path, "b/"+path, ""
		if before == "" {
			from, mode = "/dev/null", "new file mode 100644\n"
		} else if after == "" {
			to, mode = "/dev/null", "deleted file mode 100644\n"
		}
		fmt.Fprintf(&out, "diff --git a/%s b/%[1]s\n%s--- %s\n+++ %s\n", path, mode, from, to)
		out.WriteString(hunk(slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))))
	}
	return out.String()
}

func hunk(before, after []string) string {
	const context = 3
	lead, tail, shorter := 0, 0, min(len(before), len(after))
	for lead < shorter && before[lead] == after[lead] {
		lead++
	}
	for lead+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	start, cut := max(lead-context, 0), max(tail-context, 0)
	span := func(lines []string) string {
		return fmt.Sprintf("%d,%d", min(start+1, len(lines)), len(lines)-cut-start)
	}
	text := fmt.Sprintf("@@ -%s +%s @@\n", span(before), span(after))
	add := func(sign string, lines []string) {
		for _, line := range lines {
			text += sign + line
		}
	}
	add(" ", before[start:lead])
	add("-", before[lead:len(before)-tail])
	add("+", after[lead:len(after)-tail])
	add(" ", after[len(after)-tail:len(after)-cut])
	return text
}
