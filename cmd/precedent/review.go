package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline"
)

// The formats that only a review has, which other programs read.
const (
	formatSARIF       = "sarif"
	formatCodeQuality = "codequality"
)

func isReport(format string) bool { return format == formatSARIF || format == formatCodeQuality }

func (s *session) reviewCommand() *cli.Command {
	return &cli.Command{
		Name:  "review",
		Usage: "review a change, with the precedents and rules that bear on it",
		Description: "With --repo or --pr the review is a job, and recalls that repo's history.\n" +
			"Without them it runs in this process and touches no database.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "working", Usage: "review all that is not yet committed: staged, unstaged and untracked", DisableDefaultText: true},
			&cli.BoolFlag{Name: "staged", Usage: "review the staged changes", DisableDefaultText: true},
			&cli.StringFlag{Name: "from", Usage: "review what changed since the branch left `REV`"},
			&cli.StringFlag{Name: "to", Usage: "with --from, the last `REV` to review", DefaultText: "HEAD"},
			&cli.StringFlag{Name: "commit", Usage: "review the commit `REV`"},
			&cli.StringFlag{Name: "diff", Usage: "review the diff in `FILE`; - is standard input"},
			&cli.StringFlag{Name: "pr", Usage: "review the pull or merge request `REPO#N`, the one at a URL, or number N of --repo"},
			&cli.StringFlag{Name: "repo", Usage: "recall the history of `REPO`"},
			&cli.BoolFlag{Name: "post", Usage: "comment on the pull request, and remember the findings", DisableDefaultText: true},
			&cli.BoolFlag{Name: "remember", Usage: "remember the findings without posting them", DisableDefaultText: true},
			&cli.StringFlag{Name: "findings", Usage: "take a linter's findings from the SARIF `FILE`"},
			&cli.StringFlag{Name: "gate", Usage: "exit with status 3 if a finding reaches `SEVERITY`: info, low, medium, high or critical; and with 1 if the review is incomplete"},
			detachFlag(),
		},
		Action: s.review,
	}
}

func (s *session) review(c *cli.Context) error {
	req, gate, err := reviewFlags(c)
	if err != nil {
		return usageError(c, err, false)
	}
	if c.IsSet("pr") {
		if err := cmp.Or(s.offForge, s.load()); err != nil {
			return err
		}
		if req.Repo, req.PR, err = s.cfg.Sites().Pull(c.String("pr"), req.Repo); err != nil {
			return err
		}
	}
	if c.IsSet("diff") {
		file, err := s.input(c.String("diff"))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		req.Diff = file
	}
	if c.IsSet("findings") {
		file, err := s.input(c.String("findings"))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		req.Findings = file
	}
	review, err := s.runReview(req, c.Bool("detach"))
	if err != nil {
		return err
	}
	reached := gate != "" && slices.ContainsFunc(slices.Concat(review.Findings, review.Unplaced), func(f finding.Finding) bool {
		return f.Severity.Rank() >= gate.Rank() && !slices.Contains(review.Dismissed, f.Fingerprint)
	})
	// A gate and the reader of a report both take silence for approval.
	if (gate != "" || isReport(s.format)) && !reached && review.Error == nil {
		review.Error = incomplete(review)
	}
	if err := s.printReview(review); err != nil || !reached {
		return err
	}
	return errGate
}

// incomplete says why a review that did not fail still cannot vouch for the change, if it cannot.
func incomplete(r pipeline.Review) *fault.Error {
	switch {
	case r.Stats.Unread > 0:
		return fault.New(fault.ReviewIncomplete, "%s could not be reviewed", render.Count(r.Stats.Unread, "file")).
			WithHint("each has its reason in the list of files")
	case r.Stats.Model == "" && !r.Stats.Linter && len(r.Files) > 0:
		return fault.New(fault.ReviewIncomplete, "neither a model nor a linter ran").WithHint("set review.model, or give --findings")
	}
	return nil
}

// reviewFlags reads all of a request but its files.
func reviewFlags(c *cli.Context) (req pipeline.ReviewRequest, gate finding.Severity, err error) {
	req = pipeline.ReviewRequest{Repo: c.String("repo"), Dir: ".", Post: c.Bool("post"), Remember: c.Bool("remember"), Background: c.Bool("detach")}
	// An empty value is usually a script's unset variable, and must not pass for a default.
	for _, name := range []string{"from", "to", "commit", "diff", "pr", "repo", "findings", "gate"} {
		if c.IsSet(name) && c.String(name) == "" {
			return req, "", fmt.Errorf("--%s is empty", name)
		}
	}
	sources := slices.DeleteFunc([]bool{c.Bool("working"), c.Bool("staged"), c.IsSet("from"), c.IsSet("commit"), c.IsSet("diff"), c.IsSet("pr")},
		func(given bool) bool { return !given })
	switch {
	case c.IsSet("to") && !c.IsSet("from"):
		return req, "", errors.New("--to needs --from")
	case len(sources) != 1:
		return req, "", errors.New("give exactly one of --working, --staged, --from, --commit, --diff and --pr")
	case c.String("diff") == "-" && c.String("findings") == "-":
		return req, "", errors.New("--diff and --findings cannot both read standard input")
	case c.Bool("detach") && (c.IsSet("gate") || isReport(c.String("output"))):
		return req, "", errors.New("--detach leaves no result for --gate or a report")
	case c.Bool("detach") && !c.IsSet("repo") && !c.IsSet("pr"):
		return req, "", errors.New("--detach needs --repo or --pr")
	case !c.IsSet("diff") && !c.IsSet("pr"):
		req.Git = &pipeline.GitChange{Dir: ".", Commit: c.String("commit"), From: c.String("from"), To: c.String("to"), Working: c.Bool("working")}
	}
	if c.IsSet("gate") {
		if gate, err = finding.ParseSeverity(c.String("gate")); err != nil {
			err = fmt.Errorf("--gate: %w", err)
		}
	}
	return req, gate, err
}

func (s *session) runReview(req pipeline.ReviewRequest, detach bool) (pipeline.Review, error) {
	if req.Repo == "" {
		if err := s.load(); err != nil {
			return pipeline.Review{}, err
		}
		return pipeline.New(s.cfg, nil, nil, s.log).Review(s.ctx, req)
	}
	if err := s.open(); err != nil {
		return pipeline.Review{}, err
	}
	id, err := s.pipeline.RequestReview(s.ctx, req)
	if err != nil {
		return pipeline.Review{}, err
	}
	if detach {
		return s.pipeline.ReviewByID(s.ctx, id)
	}
	return s.awaitReview(s.ctx, id)
}

func (s *session) printReview(review pipeline.Review) error {
	var failure error
	if review.Error != nil {
		failure = review.Error
	}
	switch s.format {
	case formatSARIF:
		return cmp.Or(render.SARIF(s.stdout, review, version()), failure)
	case formatCodeQuality:
		// The report has room for nothing but issues.
		page := render.NewPage(wantsColour(s.stderr))
		render.BesideCodeQuality(page, review)
		_, _ = page.WriteTo(s.stderr)
		return cmp.Or(render.CodeQuality(s.stdout, review, cmp.Or(review.Error, incomplete(review))), failure)
	}
	return s.print(review, failure, func(page *render.Page) { render.Review(page, review) })
}
