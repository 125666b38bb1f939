package main

import (
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"

	"precedent/pipeline/internal/diff"
)

type question struct {
	Repo     string   `json:"repo"`
	Diff     string   `json:"diff"`
	Relevant []string `json:"relevant"`

	files []diff.File
}

func readQuestions(name string) ([]question, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var questions []question
	for lines := json.NewDecoder(file); ; {
		var q question
		if err := lines.Decode(&q); errors.Is(err, io.EOF) {
			return questions, nil
		} else if err != nil {
			return nil, err
		}
		if q.files, err = diff.Parse(strings.NewReader(q.Diff)); err != nil {
			return nil, err
		}
		if len(q.files) != 1 || len(q.files[0].Hunks) != 1 {
			return nil, errors.New("each diff must have one hunk")
		}
		questions = append(questions, q)
	}
}

// foreign makes, from every other question, one that has no answer. It keeps
// the repo and the path, and takes one to eight hunks of that language from other repos.
func foreign(questions []question) []question {
	var made []question
	random := rand.New(rand.NewPCG(1, 1))
	for n := 0; n < len(questions); n += 2 {
		q := questions[n]
		others := slices.DeleteFunc(slices.Clone(questions), func(other question) bool {
			return other.Repo == q.Repo || path.Ext(other.files[0].Path) != path.Ext(q.files[0].Path)
		})
		if len(others) == 0 {
			continue
		}
		var hunk diff.Hunk
		for range []int{1, 1, 3, 8}[random.IntN(4)] {
			hunk.Lines = append(hunk.Lines, others[random.IntN(len(others))].files[0].Hunks[0].Lines...)
		}
		made = append(made, question{Repo: q.Repo, files: []diff.File{{Path: q.files[0].Path, Hunks: []diff.Hunk{hunk}}}})
	}
	return made
}
