package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/jobs"
	"precedent/pipeline"
)

func (s *session) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "check each dependency, and say how to mend it",
		Description: "It contacts only the services that the config turns on, and sends them none of your code.\n" +
			"A remote model is asked one short question, which the provider may charge for.",
		Flags:  []cli.Flag{&cli.StringFlag{Name: "repo", Usage: "also check that its forge lets us read `REPO`"}},
		Action: s.doctor,
	}
}

func (s *session) doctor(c *cli.Context) (err error) {
	if s.offForge != nil {
		return s.offForge
	}
	name := c.String("repo")
	if name != "" {
		if name, err = repo.Name(name); err != nil {
			return err
		}
	}
	checks := []pipeline.Check{s.checkConfig(), s.checkGit()}
	code := fault.ConfigInvalid
	if checks[0].Status != pipeline.Broken {
		code = fault.Unhealthy
		checks = append(checks, s.checkServices(name)...)
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	var broken []string
	for _, check := range checks {
		if check.Status == pipeline.Broken {
			broken = append(broken, check.Name)
		}
	}
	if len(broken) > 0 {
		err = fault.New(code, "these need mending: %s", strings.Join(broken, ", "))
	}
	return s.print(map[string]any{"checks": checks}, err, func(page *render.Page) { render.Checks(page, checks) })
}

func (s *session) checkConfig() pipeline.Check {
	if err := s.load(); err != nil {
		return pipeline.FailedCheck("config", err)
	}
	path := filepath.Join(s.cfg.Dir, config.FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return pipeline.Check{Name: "config", Status: pipeline.Limited, Detail: "there is no " + path, Hint: "run `precedent init`"}
	}
	return pipeline.Check{Name: "config", Status: pipeline.Healthy, Detail: path}
}

// checkGit only warns, as a worker that reviews pull requests needs no git.
func (s *session) checkGit() pipeline.Check {
	version, err := exec.CommandContext(s.ctx, "git", "--version").Output()
	if err != nil {
		return pipeline.Check{
			Name: "git", Status: pipeline.Limited, Detail: "it does not run, so only --diff and --pr can be reviewed",
			Hint: "install git, and put it on PATH",
		}
	}
	return pipeline.Check{Name: "git", Status: pipeline.Healthy, Detail: strings.TrimSpace(strings.TrimPrefix(string(version), "git "))}
}

func (s *session) checkServices(repo string) []pipeline.Check {
	err := s.open()
	if err == nil {
		return append(s.pipeline.Diagnose(s.ctx, repo), s.checkWorkers())
	}
	failed := pipeline.FailedCheck("postgres", err)
	if failed.Code == fault.StoreTooNew {
		failed.Name = "schema"
	}
	// The usual hint goes on to recommend this very command.
	failed.Hint, _, _ = strings.Cut(failed.Hint, "; `precedent doctor`")
	return append([]pipeline.Check{failed}, pipeline.New(s.cfg, nil, nil, s.log).Diagnose(s.ctx, repo)...)
}

func (s *session) checkWorkers() pipeline.Check {
	served, err := s.store.ServedQueues(s.ctx)
	if err != nil {
		return pipeline.FailedCheck("workers", err)
	}
	var idle []string
	for _, queue := range jobs.Queues() {
		if !slices.Contains(served, string(queue)) {
			idle = append(idle, string(queue))
		}
	}
	check := pipeline.Check{Name: "workers", Status: pipeline.Limited, Hint: "run `precedent worker` or `precedent serve`"}
	switch {
	case len(idle) == 0:
		check.Status, check.Detail, check.Hint = pipeline.Healthy, "every queue is served", ""
	case len(served) > 0:
		check.Detail = "none serves " + strings.Join(idle, ", ")
	case len(s.cfg.Retention) > 0:
		check.Detail = "none is running, so the retention rules are not applied"
	default:
		check.Status, check.Detail, check.Hint = pipeline.Unused, "none is running, so each command does its own jobs", ""
	}
	return check
}
