package source

import (
	"fmt"
	"strings"
	"testing"

	"precedent/internal/config"
	"precedent/internal/testkit/gittest"
	"precedent/pipeline/internal/codeindex"
)

func TestCommitsAreScrubbedAndBounded(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	repo.Git("config", "format.pretty", "fuller")
	repo.Git("config", "color.ui", "always")
	repo.Git("config", "log.showRoot", "false")
	repo.Write("a.go", "1")
	repo.Write("odd\n näme.go", "1")
	repo.Commit("First\n\nSigned-off-by: Someone <someone@example.com>")
	repo.Commit("Changes nothing")
	repo.Write("a.go", "2")
	repo.Git("commit", "--quiet", "--all", "--allow-empty-message", "--message", "")
	repo.Write("a.go", "3")
	repo.Write("private/plan.go", "1")
	repo.Commit("Tells of a never-send file")
	for i := range maxCommitFiles + 1 {
		repo.Write(fmt.Sprint(i, ".go"), "1")
	}
	repo.Commit("Reformats everything")
	repo.Write("a.go", "4")
	repo.Commit(strings.Repeat("long ", maxMessageBytes))
	secret := "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
	repo.Write("a.go", "5")
	head := repo.Commit("Stop using " + secret)

	rules := Rules{Privacy: config.Privacy{NeverSend: []string{"private/**"}}}
	commits, err := Commits(t.Context(), codeindex.Origin{Root: repo.Dir, Commit: head}, rules)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, commit := range commits {
		message := commit.Message.String()
		if strings.Contains(message, secret[4:]) || strings.Contains(message, "someone") || len(message) > maxMessageBytes {
			t.Errorf("the message is %q", message)
		}
		got = append(got, fmt.Sprintf("%.5s%q", message, commit.Paths))
	}
	if got, want := strings.Join(got, " "), `Stop ["a.go"] long ["a.go"] ["a.go"] First["a.go" "odd\n näme.go"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
