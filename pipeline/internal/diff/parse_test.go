package diff

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

func mustParse(t *testing.T, text string) []File {
	t.Helper()
	files, err := Parse(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v, in:\n%.3000s", err, text)
	}
	return files
}

func mustRefuse(t *testing.T, text string, code fault.Code) {
	t.Helper()
	if _, err := Parse(strings.NewReader(text)); !fault.Is(err, code) || fault.From(err).Hint == "" {
		t.Errorf("got %v, want %s with a hint, for %.300q", err, code, text)
	}
}

// outline describes files in one line.
func outline(files []File) string {
	var all []string
	for _, file := range files {
		s := file.Path
		if file.OldPath != "" {
			s += " from " + file.OldPath
		}
		if file.Deleted {
			s += " deleted"
		}
		if file.Binary {
			s += " binary"
		}
		if file.Missing {
			s += " missing"
		}
		count := map[Op]int{}
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines {
				count[line.Op]++
			}
		}
		for _, op := range []Op{Removed, Added} {
			if count[op] > 0 {
				s += fmt.Sprint(" ", op, count[op])
			}
		}
		all = append(all, s)
	}
	return strings.Join(all, "; ")
}

const (
	fileHeader = "diff --git a/f b/f\n--- a/f\n+++ b/f\n"
	oneHunk    = "@@ -1 +1 @@\n-x\n+y\n"
)

var samples = map[string]string{
	"":                                    "",
	" \n":                                 "",
	"\xef\xbb\xbf" + fileHeader + oneHunk: "f -1 +1",
	fileHeader + strings.TrimSuffix(oneHunk, "\n"):                                                "f -1 +1",
	strings.ReplaceAll(fileHeader+oneHunk, "\n", "\r"):                                            "f -1 +1",
	fileHeader + oneHunk + "\n@@ -9 +9 @@\n-x\n+y\n":                                              "f -2 +2",
	fileHeader + "@@ -1 +1 @@\n-x\n\\ No newline at end of file\n+x\n":                            "f -1 +1",
	"--- src/f.c.orig\t2026-01-01\n+++ src/f.c\t2026-01-02\n" + oneHunk:                           "src/f.c -1 +1",
	"diff -ru v1/d/f v2/d/f\n--- v1/d/f\n+++ v2/d/f\n" + oneHunk:                                  "d/f -1 +1",
	"--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+y\n":                                                 "f +1",
	"--- a/f\t2026-01-01 \n+++ b/f\t1970-01-01 00:00:00\n@@ -1 +0,0 @@\n-x\n":                     "f deleted -1",
	"Binary files v1/i.png and v2/i.png differ\nOnly in v2/d: new.c\n":                            "i.png binary; d/new.c missing",
	"diff --git a/f b/f \nnew file mode 100644 \n--- /dev/null \n+++ b/f \n@@ -0,0 +1 @@ \n+y \n": "f +1",
	"* Unmerged path f\n": "f missing",
	"Only in /t/v2/my d: n.c\nOnly in '/t/v1': 'o o.c'\n--- /t/v1/f\n+++ /t/v2/f\n" + oneHunk:                                                                           "my d/n.c missing; o o.c deleted; f -1 +1",
	"Files v1/f and v2/f differ\nCommon subdirectories: v1/d and v2/d\n":                                                                                                "f missing; d missing",
	"--- v1/d/n\t1970-01-01 00:00:00\n+++ v2/d/n\t2026-01-01\n@@ -0,0 +1 @@\n+y\n":                                                                                      "d/n +1",
	"--- v1/f\tThu Jan  1 00:00:01 1970\n+++ v2/f\tThu Jan  1 00:00:01 1970\n" + oneHunk:                                                                                "f -1 +1",
	"--- /dev/null\n+++ v2/n\n@@ -0,0 +1 @@\n+y\n--- v1\\d\\f\n+++ v2\\d\\f\n" + oneHunk:                                                                                "n +1; d/f -1 +1",
	"diff --git a/v2/n b/v2/n\n--- /dev/null\n+++ b/v2/n\n@@ -0,0 +1 @@\n+y\ndiff --git a/v1/f b/v2/f\n--- a/v1/f\n+++ b/v2/f\n" + oneHunk:                              "n +1; f -1 +1",
	"diff -r 1 -r 2 i.png\nBinary file i.png has changed\n":                                                                                                             "i.png binary",
	"Index: i.png\n====\nCannot display: file marked as a binary type.\nIndex: e\n====\nIndex: o\n====\n--- o\t(revision 1)\n+++ o\t(nonexistent)\n@@ -1 +0,0 @@\n-x\n": "i.png binary; e; o deleted -1",
	"Index: f\n====\n--- f\t(revision 1)\n+++ f\t(working copy)\n\nProperty changes on: f\n____\nAdded: svn:executable\n## -0,0 +1 ##\n+*\n":                            "f",
	"diff --git a/one b/two\n--- a/one\n+++ b/two\n" + oneHunk:                                                                                                          "two -1 +1",
	`diff --git "a/caf\303\251.go" "b/caf\303\251.go"` + "\nold mode 100644\nnew mode 100755\n":                                                                         "café.go",
}

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range samples {
		if files := mustParse(t, text); files == nil || outline(files) != want {
			t.Errorf("%q: got %q, want %q", text, outline(files), want)
		}
	}
}

func TestEveryNameOfAFileIsKept(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		fileHeader + oneHunk:                                                            "[]",
		"--- .env\n+++ new.txt\n" + oneHunk:                                             "[.env]",
		"--- keys/f\n+++ copy/f\n" + oneHunk:                                            "[keys/f copy/f]",
		"diff --git a/.env b/f\n--- a/.env\n+++ b/f\n" + oneHunk:                        "[.env]",
		fileHeader + oneHunk + "diff --git a/.env b/f\nrename from .env\nrename to f\n": "[.env]",
	} {
		if got := fmt.Sprint(mustParse(t, text)[0].Aliases); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestEmbeddedDataIsLeftOut(t *testing.T) {
	t.Parallel()
	line := `<img src="data:image/png;base64,` + strings.Repeat("iVBORw0K", 500) + `" onload="run()">`
	got := mustParse(t, fileHeader+"@@ -0,0 +1 @@\n+"+line)[0].Hunks[0].Lines[0].Text.String()
	if want := `<img src="data:image/png;base64,[4000 characters of base64]" onload="run()">`; got != want {
		t.Errorf("got %.200q, want %q", got, want)
	}
}

func TestParseRefusesWhatItWouldMisread(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"Looks good to me.\n", oneHunk, fileHeader + oneHunk + "+extra\n", fileHeader + "@@ -1,5 +1,5 @@\n-x\n+y\n" + fileHeader + oneHunk,
		fileHeader + "@@ -1 +99999999999 @@\n-x\n+y\n", fileHeader + oneHunk + "diff --git a/g b/g\nindex 1..2\n",
		fileHeader + oneHunk + "--- extra\n", fileHeader + oneHunk + "diff --gi", fileHeader + oneHunk + " context\n+extra\n",
	} {
		mustRefuse(t, text, fault.InputInvalid)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 210_000)
	hunks := mustParse(t, fileHeader+strings.Repeat(oneHunk, 2500)+"@@ -9,0 +9 @@\n+"+long+"\n")[0].Hunks
	if len(hunks) != 2501 || hunks[2500].Lines[0].Text.String() != long {
		t.Errorf("got %d hunks, want 2501 with the long line whole", len(hunks))
	}
	mustRefuse(t, strings.Repeat("x", MaxBytes+1), fault.InputTooLarge)
	mustRefuse(t, strings.Repeat("\n", maxLines+1), fault.InputTooLarge)
	mustRefuse(t, strings.Repeat("Only in a: b\n", maxFiles+1), fault.InputTooLarge)
}

func keyLine(n byte) string {
	sum := sha512.Sum384([]byte{n})
	return base64.StdEncoding.EncodeToString(sum[:])
}

func TestHunksAreScrubbedSideBySide(t *testing.T) {
	t.Parallel()
	const gone = scrub.Placeholder
	for body, want := range map[string]string{
		"@@ -4,2 +4,2 @@ " + keyLine(0) + "\n " + keyLine(1) + "\n-" + keyLine(2) + "\n+" + keyLine(3): "@@ -4,2 +4,2 @@ " + gone + "\n " + gone + "\n-" + gone + "\n+" + gone,
		"@@ -1,2 +1,2 @@\n - name: DB_PASSWORD\n-  value: first\n+  value: second":                     "@@ -1,2 +1,2 @@\n - name: DB_PASSWORD\n-  value: " + gone + "\n+  value: " + gone,
		"@@ -1,2 +1,2 @@\n-password =\n+greeting =\n   'sesame'":                                       "@@ -1,2 +1,2 @@\n-password =\n+greeting =\n   '" + gone + "'",
		"@@ -3,0 +4,1 @@\n+a\x00\x1b[1mb":                                                              "@@ -3,0 +4,1 @@\n+a\uFFFD\x1b[1mb",
	} {
		if got := mustParse(t, fileHeader+body)[0].Hunks[0].Text().String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCommentHunk(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string][]Line{
		"": {},
		"@@ -10,7 +20,9 @@ func f() {\r\n a\r\n-b\r\n\\ No newline at end of file\r\n+password = 'sesame'": {
			{Context, 10, 20, scrub.Const("a")}, {Removed, 11, 0, scrub.Const("b")}, {Added, 0, 21, scrub.Const("password = '[REDACTED]'")},
		},
		"+a\n\nbare": {{Added, 0, 1, scrub.Const("a")}, {Context, 1, 2, scrub.Text{}}, {Context, 2, 3, scrub.Const("bare")}},
	} {
		if d := cmp.Diff(want, CommentHunk(raw)); d != "" {
			t.Errorf("%q (-want +got):\n%s", raw, d)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Add("diff --cc f\n--- a/f\n+++ b/f\n@@@ -1 -1 +1 @@@\n- a\n -b\n++c\n")
	f.Fuzz(func(t *testing.T, text string) {
		CommentHunk(text)
		files, _ := Parse(strings.NewReader(text))
		for _, file := range files {
			if file.Path == "" {
				t.Error("a file has no name")
			}
			for _, hunk := range file.Hunks {
				if again := mustParse(t, fileHeader+hunk.Text().String()+"\n"); len(again[0].Hunks[0].Lines) != len(hunk.Lines) {
					t.Errorf("%q reads back differently", hunk.Text())
				}
			}
		}
	})
}
