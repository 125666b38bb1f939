package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/render"
	"precedent/internal/fault"
	"precedent/internal/textfile"
	"precedent/pipeline"
)

func (s *session) searchCommand() *cli.Command {
	return &cli.Command{
		Name:        "search",
		Usage:       "search a repo's code by words, name, error message or question",
		ArgsUsage:   "QUERY",
		Description: "A QUERY of - is read from standard input, which suits a stack trace.",
		Flags: []cli.Flag{
			repoOfCodeFlag(),
			&cli.StringFlag{Name: "mode", Value: "hybrid", Usage: "`MODE`: hybrid, or text, symbol or vector alone"},
			&cli.IntFlag{Name: "limit", Value: 10, Usage: "show `N` results"},
			&cli.IntFlag{Name: "offset", Usage: "skip the first `N` results"},
			&cli.IntFlag{Name: "budget", Usage: "fit the snippets in `N` tokens", DefaultText: "by the kind of question"},
			&cli.BoolFlag{Name: "no-fold", Usage: "show every line of a snippet", DisableDefaultText: true},
			&cli.BoolFlag{Name: "no-suggestions", Usage: "suggest no ripgrep commands", DisableDefaultText: true},
			&cli.StringFlag{Name: "batch", Usage: `answer each {"id","query"} line of ` + "`FILE`" + ` with an {"id","results","confidence"} line`},
		},
		Action: s.search,
	}
}

func (s *session) search(c *cli.Context) (err error) {
	request := pipeline.SearchRequest{
		Query: strings.Join(c.Args().Slice(), " "), Mode: c.String("mode"), Offset: c.Int("offset"), Limit: c.Int("limit"),
		Budget: c.Int("budget"), NoFold: c.Bool("no-fold"), NoSuggestions: c.Bool("no-suggestions"),
	}
	if c.IsSet("batch") == c.Args().Present() {
		return usageError(c, errors.New("give either a query or --batch"), false)
	}
	if request.Repo, err = s.repoOfCode(c, "."); err != nil {
		return err
	}
	if c.IsSet("batch") {
		return s.searchBatch(c.String("batch"), request)
	}
	if request.Query == "-" {
		if request.Query, err = s.readQuery(); err != nil {
			return err
		}
	}
	// The process ends before collecting its few megabytes could pay.
	debug.SetGCPercent(2000)
	if err := s.open(); err != nil {
		return err
	}
	answer, err := s.pipeline.Search(s.ctx, request)
	if err != nil {
		return err
	}
	return s.print(answer, envelope.NeedIndex(answer.Index, request.Repo), func(page *render.Page) { render.Search(page, answer) })
}

// readQuery reads a byte past the limit, so that Search refuses a query that is too long.
func (s *session) readQuery() (string, error) {
	input, err := s.input("-")
	if err != nil {
		return "", err
	}
	defer func() { _ = input.Close() }()
	text, err := textfile.NewReader(input, pipeline.MaxQueryBytes)
	if err != nil {
		return "", err
	}
	query, err := io.ReadAll(io.LimitReader(text, pipeline.MaxQueryBytes+1))
	return string(query), err
}

type searchQuestion struct {
	ID    json.RawMessage `json:"id"`
	Query *string         `json:"query"`
}

type searchReply struct {
	ID         json.RawMessage         `json:"id"`
	Results    []pipeline.SearchResult `json:"results"`
	Confidence string                  `json:"confidence"`
	Error      *fault.Error            `json:"error,omitempty"`
}

func (s *session) searchBatch(name string, request pipeline.SearchRequest) error {
	input, err := s.input(name)
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	if err := s.open(); err != nil {
		return err
	}
	request.NoFreshness = true
	return s.answerBatch(input, func(line []byte) (any, *fault.Error) {
		reply := s.answerSearch(line, request)
		return reply, reply.Error
	})
}

func (s *session) answerSearch(line []byte, request pipeline.SearchRequest) searchReply {
	var question searchQuestion
	err := json.Unmarshal(line, &question)
	reply := searchReply{ID: question.ID, Results: []pipeline.SearchResult{}, Confidence: "low"}
	if err != nil || question.Query == nil {
		reply.Error = fault.New(fault.InputInvalid, "this is not a JSON object with a query").
			WithHint(`write each line as {"id": "1", "query": "..."}`)
		return reply
	}
	request.Query = *question.Query
	answer, err := s.pipeline.Search(s.ctx, request)
	if err := cmp.Or(err, envelope.NeedIndex(answer.Index, request.Repo)); err != nil {
		reply.Error = envelope.Describe(err)
		return reply
	}
	reply.Results, reply.Confidence = answer.Results, answer.Confidence
	return reply
}
