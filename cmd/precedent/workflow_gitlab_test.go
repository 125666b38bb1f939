package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precedent/internal/testkit/fakegitlab"
)

func TestTheGitLabTemplateImportsReviewsAndPostsOnce(t *testing.T) {
	t.Parallel()
	gitlab := fakegitlab.New("token-of-the-test")
	gitlab.Prefix = "/gitlab"
	shop := gitlab.Project("Group/sub/shop")
	shop.Commit(fakegitlab.Files{"README": "A shop.\n"})
	earlier, _ := shop.Open(fakegitlab.Pull{Title: "Charge", Files: fakegitlab.Files{"README": "A shop.\n", "gateway.go": leakyFile}})
	shop.Add(earlier, fakegitlab.Note{Body: teamsComment, Path: "gateway.go", StartLine: 4, Line: 7})
	iid, _ := shop.Open(fakegitlab.Pull{Title: "Refund", Files: fakegitlab.Files{"README": "A shop.\n", "refunds.go": leakyFile}})

	r := newRunner(t, gitlab.Token)
	var template struct {
		Precedent struct {
			Variables map[string]string
			Script    []string
			Artifacts struct{ Reports struct{ Codequality string } }
		}
	}
	r.read("gitlab-ci.yml", &template)
	job := template.Precedent
	if job.Variables["GIT_STRATEGY"] != "none" {
		t.Error("the job checks the merge request out")
	}
	maps.Copy(r.variables, map[string]string{
		"CI_SERVER_URL": listenOnLoopback(t, gitlab) + gitlab.Prefix, "CI_MERGE_REQUEST_PROJECT_PATH": "Group/sub/shop", "CI_MERGE_REQUEST_IID": fmt.Sprint(iid),
	})
	run := func() (output, report string, err error) {
		h := r.job()
		h.write(job.Artifacts.Reports.Codequality, "[]") // a runner may reuse its folder
		output, err = h.shell(strings.Join(job.Script, "\n"), r.variables)
		written, _ := os.ReadFile(filepath.Join(h.dir, job.Artifacts.Reports.Codequality))
		return output, string(written), err
	}

	for range 2 {
		if output, report, err := run(); err != nil || !strings.Contains(report, "Leaked connection") {
			t.Fatalf("%v\n%s\n%s", err, output, report)
		}
		r.wantPrecedentOffered(teamsComment)
		if notes := shop.Notes(iid); len(notes) != 2 {
			t.Fatalf("want one comment and one summary, got %+v", notes)
		}
	}

	r.variables["PRECEDENT_LLM_API_KEY"] = "expired"
	if output, report, err := run(); err == nil || !strings.Contains(report, "review-incomplete") {
		t.Errorf("a failed review gave %v\n%s\n%s", err, output, report)
	}
	r.variables["PRECEDENT_SHA256"] = strings.Repeat("0", 64)
	if output, report, err := run(); err == nil || report != "" || !strings.Contains(output, "FAILED") {
		t.Errorf("a wrong checksum gave %v\n%s\n%s", err, output, report)
	}
}
