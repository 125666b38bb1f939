package api

import (
	"net/http"

	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline"
)

func (a *api) rules(r *http.Request) (any, error) {
	query := r.URL.Query()
	rules, err := a.pipeline.Rules(r.Context(), query.Get("repo"), query["path"]...)
	return map[string][]finding.Rule{"rules": rules}, err
}

func (a *api) rule(r *http.Request) (any, error) {
	return a.pipeline.Rule(r.Context(), r.URL.Query().Get("repo"), r.PathValue("id"))
}

type newRuleBody struct {
	Repo    string   `json:"repo"`
	Text    string   `json:"text"`
	Pattern string   `json:"pattern"`
	Unless  string   `json:"unless"`
	Paths   []string `json:"paths"`
}

func (a *api) addRule(r *http.Request) (any, error) {
	var body newRuleBody
	if err := request.JSON(r, &body); err != nil {
		return nil, err
	}
	return a.pipeline.AddRule(r.Context(), body.Repo, pipeline.RuleEdit{Text: &body.Text, Pattern: &body.Pattern, Unless: &body.Unless, Paths: &body.Paths})
}

func (a *api) editRule(r *http.Request) (any, error) {
	var edit pipeline.RuleEdit
	if err := request.JSON(r, &edit); err != nil {
		return nil, err
	}
	// Even an empty edit would stop learning from improving the rule.
	if edit == (pipeline.RuleEdit{}) {
		return nil, fault.New(fault.Usage, "the edit changes nothing").WithHint("give text, pattern, unless, paths or status")
	}
	return a.changeRule(r, edit)
}

func (a *api) approveRule(r *http.Request) (any, error) {
	return a.changeRule(r, pipeline.RuleEdit{Status: finding.Approved})
}

func (a *api) retireRule(r *http.Request) (any, error) {
	return a.changeRule(r, pipeline.RuleEdit{Status: finding.Retired})
}

func (a *api) changeRule(r *http.Request, edit pipeline.RuleEdit) (any, error) {
	return a.pipeline.EditRule(r.Context(), r.URL.Query().Get("repo"), r.PathValue("id"), edit)
}

type learnBody struct {
	Repo   string `json:"repo"`
	DryRun bool   `json:"dry_run"`
}

func (a *api) learn(r *http.Request) (any, error) {
	var body learnBody
	if err := request.JSON(r, &body); err != nil {
		return nil, err
	}
	if body.DryRun {
		return a.pipeline.EstimateLearning(r.Context(), body.Repo)
	}
	id, err := a.pipeline.RequestLearning(r.Context(), body.Repo)
	if err != nil {
		return nil, err
	}
	task, err := a.pipeline.Task(r.Context(), id)
	state := pipeline.TaskState{ID: id, Repo: task.Repo, Status: task.Status}
	return queuedAs(map[string]pipeline.TaskState{"task": state}, []pipeline.TaskState{state}), err
}
