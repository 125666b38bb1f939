package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/render"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline"
)

func (s *session) recallCommand() *cli.Command {
	return &cli.Command{
		Name:      "recall",
		Usage:     "show the precedents of a diff and the rules that it breaks, with no model",
		UsageText: "precedent recall --repo REPO --diff FILE\nprecedent recall --batch FILE",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "repo", Usage: "search the history of `REPO`"},
			&cli.StringFlag{Name: "diff", Usage: "read a unified diff from `FILE`; - is standard input"},
			&cli.StringFlag{Name: "batch", Usage: `answer each {"id","repo","diff"} line of ` + "`FILE`" + ` with an {"id","precedents"} line`},
			&cli.BoolFlag{Name: "all", Usage: "also list precedents under the threshold, and the rules that a model would be offered", DisableDefaultText: true},
			&cli.StringSliceFlag{Name: "retrievers", Usage: "use only a `LIST` of " + strings.Join(pipeline.Retrievers(), ", ")},
		},
		Action: s.recall,
	}
}

func (s *session) recall(c *cli.Context) error {
	req := pipeline.RecallRequest{Repo: c.String("repo"), All: c.Bool("all")}
	for _, list := range c.StringSlice("retrievers") {
		req.Retrievers = append(req.Retrievers, strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))...)
	}
	diff, batch := c.String("diff"), c.String("batch")
	switch {
	case (diff == "") == (batch == ""):
		return usageError(c, errors.New("give either --diff or --batch"), false)
	case diff != "" && req.Repo == "":
		return usageError(c, errors.New("--diff needs --repo"), false)
	}
	input, err := s.input(diff + batch)
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	if err := s.open(); err != nil {
		return err
	}
	if batch != "" {
		return s.answerBatch(input, func(line []byte) (any, *fault.Error) {
			answer := s.answerRecall(line, req)
			return answer, answer.Error
		})
	}
	// One recall is over in a moment, and would spend a tenth of it collecting a small heap again and again.
	debug.SetGCPercent(300)
	req.Diff = input
	recalled, err := s.pipeline.Recall(s.ctx, req)
	return s.print(recalled, err, func(page *render.Page) { render.Recalled(page, recalled) })
}

type recallQuestion struct {
	ID   json.RawMessage `json:"id"`
	Repo string          `json:"repo"`
	Diff *string         `json:"diff"`
	PR   int32           `json:"pr"`
}

type recallAnswer struct {
	ID         json.RawMessage     `json:"id"`
	Precedents []finding.Precedent `json:"precedents"`
	Rules      []finding.Rule      `json:"rules"`
	Error      *fault.Error        `json:"error,omitempty"`
	Notice     *fault.Error        `json:"notice,omitempty"`
}

func (s *session) answerRecall(line []byte, req pipeline.RecallRequest) recallAnswer {
	question, err := readRecallQuestion(line)
	answer := recallAnswer{ID: question.ID, Precedents: []finding.Precedent{}, Rules: []finding.Rule{}}
	if err == nil {
		req.Repo, req.Diff, req.PR = cmp.Or(question.Repo, req.Repo), strings.NewReader(*question.Diff), int(question.PR)
		var recalled pipeline.Recalled
		recalled, err = s.pipeline.Recall(s.ctx, req)
		answer.Precedents, answer.Rules, answer.Notice = recalled.Precedents, recalled.Rules, recalled.Notice
	}
	if err != nil {
		answer.Error = envelope.Describe(err)
	}
	return answer
}

// readRecallQuestion returns the id even of a line that it refuses, if it can.
func readRecallQuestion(line []byte) (recallQuestion, error) {
	var question recallQuestion
	if err := json.Unmarshal(line, &question); err != nil || question.Diff == nil {
		return question, fault.New(fault.InputInvalid, "this is not a JSON object with a diff").
			WithHint(`write each line as {"id": "1", "repo": "owner/name", "diff": "..."}`)
	}
	return question, nil
}
