package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/render"
	"precedent/internal/finding"
	"precedent/pipeline"
	"precedent/store"
)

func (s *session) rulesCommand() *cli.Command {
	repo := func() cli.Flag { return &cli.StringFlag{Name: "repo", Usage: "the rules of `REPO`"} }
	parts := func() []cli.Flag {
		return []cli.Flag{
			repo(),
			&cli.StringFlag{Name: "text", Usage: "the rule, as one `SENTENCE`"},
			&cli.StringFlag{Name: "pattern", Usage: "an `RE2` that matches an added line which breaks it; \"\" for none"},
			&cli.StringFlag{Name: "unless", Usage: "an `RE2` for lines that the pattern passes over"},
			&cli.StringSliceFlag{Name: "path", Usage: "a `GLOB` of the files that it applies to; \"\" for all"},
		}
	}
	decide := func(name, usage string, status finding.RuleStatus) *cli.Command {
		return &cli.Command{Name: name, Usage: usage, ArgsUsage: "ID", Flags: []cli.Flag{repo()}, Action: s.onRule(func(c *cli.Context) (finding.Rule, error) {
			return s.pipeline.EditRule(s.ctx, c.String("repo"), c.Args().First(), pipeline.RuleEdit{Status: status})
		})}
	}
	return &cli.Command{
		Name: "rules", Usage: "list the points that the team keeps raising, best first",
		Flags:  []cli.Flag{repo(), &cli.StringSliceFlag{Name: "path", Usage: "only the rules in use for a `FILE`"}},
		Action: s.inRepo(s.listRules),
		Subcommands: []*cli.Command{
			{Name: "learn", Usage: "judge the repo's threads, and learn its rules from them", Action: s.inRepo(s.learnRules), Flags: []cli.Flag{
				repo(), detachFlag(), &cli.BoolFlag{Name: "dry-run", Usage: "count threads, tokens and cost; send and store nothing", DisableDefaultText: true},
			}},
			{Name: "show", Usage: "show a rule with its sources and its backtest", ArgsUsage: "ID", Flags: []cli.Flag{repo()},
				Action: s.onRule(func(c *cli.Context) (finding.Rule, error) {
					return s.pipeline.Rule(s.ctx, c.String("repo"), c.Args().First())
				})},
			decide("approve", "have a rule make a finding wherever its pattern matches", finding.Approved),
			decide("retire", "stop using a rule, and never learn it again", finding.Retired),
			{Name: "edit", Usage: "change the text, the pattern or the paths of a rule", ArgsUsage: "ID", Flags: parts(), Action: s.onRule(s.editRule)},
			{Name: "add", Usage: "write down a rule, which starts approved", Flags: parts(), Action: s.inRepo(s.addRule)},
			{Name: "export", Usage: "write the rules in use as Markdown, for people and coding agents", Action: s.inRepo(s.exportRules), Flags: []cli.Flag{
				repo(), &cli.StringFlag{Name: "into", Usage: "keep them in a marked block of `FILE`, such as AGENTS.md, and leave the rest of it alone"},
			}},
		},
	}
}

// inRepo is an action that needs --repo and the database.
func (s *session) inRepo(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.String("repo") == "" {
			return usageError(c, errors.New("name the repo with --repo"), false)
		}
		if err := s.open(); err != nil {
			return err
		}
		return action(c)
	}
}

// onRule is an action on the rule that its one argument names.
func (s *session) onRule(action func(*cli.Context) (finding.Rule, error)) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() != 1 {
			return usageError(c, errors.New("give the id of one rule"), false)
		}
		if err := s.open(); err != nil {
			return err
		}
		return s.printRule(action(c))
	}
}

func (s *session) printRule(rule finding.Rule, err error) error {
	if err != nil {
		return err
	}
	return s.print(rule, nil, func(page *render.Page) { render.Rule(page, rule) })
}

type ruleList struct {
	Rules []finding.Rule `json:"rules"`
}

func (s *session) listRules(c *cli.Context) error {
	rules, err := s.pipeline.Rules(s.ctx, c.String("repo"), c.StringSlice("path")...)
	if err != nil {
		return err
	}
	return s.print(ruleList{rules}, nil, func(page *render.Page) { render.Rules(page, c.String("repo"), rules) })
}

func ruleEdit(c *cli.Context) (edit pipeline.RuleEdit) {
	for name, field := range map[string]**string{"text": &edit.Text, "pattern": &edit.Pattern, "unless": &edit.Unless} {
		if c.IsSet(name) {
			*field = new(c.String(name))
		}
	}
	if c.IsSet("path") {
		edit.Paths = new(c.StringSlice("path"))
	}
	return edit
}

func (s *session) editRule(c *cli.Context) (finding.Rule, error) {
	edit := ruleEdit(c)
	if edit == (pipeline.RuleEdit{}) {
		return finding.Rule{}, usageError(c, errors.New("give --text, --pattern, --unless or --path"), false)
	}
	return s.pipeline.EditRule(s.ctx, c.String("repo"), c.Args().First(), edit)
}

func (s *session) addRule(c *cli.Context) error {
	if c.String("text") == "" {
		return usageError(c, errors.New("say the rule with --text"), false)
	}
	return s.printRule(s.pipeline.AddRule(s.ctx, c.String("repo"), ruleEdit(c)))
}

type learned struct {
	pipeline.Learning
	Task pipeline.TaskState `json:"task"`
}

func (s *session) learnRules(c *cli.Context) error {
	if c.Bool("dry-run") {
		estimate, err := s.pipeline.EstimateLearning(s.ctx, c.String("repo"))
		if err != nil {
			return err
		}
		return s.print(estimate, nil, func(page *render.Page) { render.LearningEstimate(page, estimate, s.cfg.Rules.Distil) })
	}
	id, err := s.pipeline.RequestLearning(s.ctx, c.String("repo"))
	if err != nil {
		return err
	}
	task, failure := s.pipeline.Task(s.ctx, id)
	if !c.Bool("detach") {
		var tasks []store.Task
		if tasks, failure = s.awaitTasks([]int64{id}, describeLearning); len(tasks) == 0 {
			return failure
		}
		task = tasks[0]
	}
	result := learned{Task: pipeline.TaskState{ID: id, Repo: task.Repo, Status: task.Status}}
	err = json.Unmarshal(task.Progress, &result.Learning)
	if task.Status == store.Paused {
		result.Waiting = task.Error
	}
	return s.print(result, cmp.Or(failure, err), func(page *render.Page) { render.Learning(page, result.Task, result.Learning) })
}

func describeLearning(task store.Task) string {
	var so pipeline.Learning
	_ = json.Unmarshal(task.Progress, &so) // it is only a note
	return fmt.Sprintf("%s: learning rules; %d threads judged, %d read by the model", task.Repo, so.Judged, so.Distilled)
}
