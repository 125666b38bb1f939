package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/giteatest"
)

type giteaJob struct {
	Env   map[string]string
	Steps []struct {
		If, Uses, Run string
		Env           map[string]string
	}
}

// run takes the job's steps in turn. Event has the values of the expressions that describe the pull request.
func (job giteaJob) run(r *runner, event map[string]string) (output string) {
	r.t.Helper()
	h := r.job()
	outputs := h.write("step-outputs", "")
	for _, step := range job.Steps {
		if step.Uses != "" || strings.Contains(step.Run, "${{") {
			r.t.Fatalf("a step uses an action, or splices a value into its script: %+v", step)
		}
		set, err := os.ReadFile(outputs)
		check(r.t, err)
		if step.If == "steps.decide.outputs.review == 'true'" && string(set) != "review=true\n" {
			continue
		}
		variables := map[string]string{"GITHUB_OUTPUT": outputs}
		for _, env := range []map[string]string{job.Env, step.Env} {
			for name, expression := range env {
				expression = strings.Fields(expression)[1]
				value, known := event[expression]
				if !known {
					value, known = r.variables[strings.TrimPrefix(filepath.Ext(expression), ".")]
				}
				switch {
				case expression == "github.workspace":
					value = h.dir
				case expression == "secrets.PRECEDENT_PG_DSN":
					value = h.dsn
				case !known:
					r.t.Fatalf("%s has no value", expression)
				}
				variables[name] = value
			}
		}
		said, err := h.shell(step.Run, variables)
		if output += said; err != nil {
			r.t.Fatalf("%v\n%s", err, output)
		}
	}
	return output
}

func TestTheGiteaWorkflowReviewsForWritersOnlyAndPostsOnce(t *testing.T) {
	t.Parallel()
	shop := giteatest.Start(t).NewRepo(t)
	shop.Commit(t, map[string]string{"README": "A shop.\n"})
	earlier, _ := shop.Open(t, "Charge", "", map[string]string{"gateway.go": leakyFile})
	shop.Review(t, giteatest.Maintainer, earlier, giteatest.Comment{Body: teamsComment, Path: "gateway.go", Line: 7})
	pr, head := shop.Open(t, "Refund", "", map[string]string{"refunds.go": leakyFile})

	r := newRunner(t, shop.Token)
	var workflow struct{ Jobs struct{ Review giteaJob } }
	r.read("gitea-workflow.yml", &workflow)
	run := func(author, headRepo, newBase string) string {
		return workflow.Jobs.Review.run(r, map[string]string{
			"github.server_url": shop.URL, "github.repository": shop.Path, "github.event.pull_request.number": fmt.Sprint(pr),
			"github.event.pull_request.user.login": author, "github.event.pull_request.head.repo.full_name": headRepo,
			"github.event.pull_request.head.sha": head, "github.event.action": "edited", "github.event.changes.ref.from": newBase,
		})
	}

	for _, author := range []string{giteatest.Stranger, giteatest.Reader, giteatest.Maintainer[:4]} {
		if output := run(author, author+"/shop", ""); !strings.Contains(output, "Not reviewed") || len(r.ai.Requests("")) > 0 {
			t.Fatalf("the fork of %s:\n%s", author, output)
		}
	}
	for i, edit := range []struct {
		headRepo, newBase string
		reviews           int
	}{{giteatest.Maintainer + "/shop", "", 1}, {shop.Path, "", 1}, {shop.Path, "next", 2}} {
		output := run(giteatest.Maintainer, edit.headRepo, edit.newBase)
		r.wantPrecedentOffered(teamsComment)
		inline, summaries, reviews := shop.Inline(t, pr), shop.Conversation(t, pr), len(r.ai.Requests(fakeopenai.Chat))
		if len(inline) != 1 || len(summaries) != 1 || reviews != edit.reviews {
			t.Fatalf("edit %d: %d reviews\n%+v\n%+v\n%s", i+1, reviews, inline, summaries, output)
		}
	}
}
