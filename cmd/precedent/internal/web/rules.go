package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/request"
	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/pipeline"
	"precedent/store"
)

const rulesPerPage = 50

// ruleForm is the fields of a rule as a person types them.
type ruleForm struct {
	Text, Pattern, Unless, Paths string
	// Error is why they were refused. The form then stays open, with what was typed.
	Error *fault.Error
}

func typedRule(r *http.Request) ruleForm {
	return ruleForm{Text: field(r, "text"), Pattern: field(r, "pattern"), Unless: field(r, "unless"), Paths: field(r, "paths")}
}

func (f ruleForm) edit() pipeline.RuleEdit {
	var paths []string
	for line := range strings.Lines(f.Paths) {
		paths = append(paths, strings.TrimSpace(line))
	}
	return pipeline.RuleEdit{Text: &f.Text, Pattern: &f.Pattern, Unless: &f.Unless, Paths: &paths}
}

type ruleCard struct {
	finding.Rule
	Form ruleForm
}

func newRuleCard(r finding.Rule) ruleCard {
	return ruleCard{r, ruleForm{Text: r.Text.String(), Pattern: r.Pattern, Unless: r.Unless, Paths: strings.Join(r.Paths, "\n")}}
}

type ruleList struct {
	chooser
	// Status narrows the list. Without it, the list has the rules in use.
	Status string
	Counts map[string]int
	Cards  []ruleCard
	Next   string
	New    ruleForm
	// Learning is the task that this page asked for, if it did.
	Learning *store.Task
}

func (s *Site) rules(r *http.Request) (v view, err error) {
	list := ruleList{Status: r.URL.Query().Get("status"), Counts: map[string]int{}}
	offset, badOffset := request.Number(r, "offset")
	taskID, badTask := request.Number(r, "task")
	list.chooser, err = s.chooser(r)
	if err := cmp.Or(badOffset, badTask, err); err != nil {
		return v, err
	}
	v = view{page: "rules", Title: "Rules", Section: "rules", Data: &list}
	if len(list.Repos) == 0 {
		return v, nil
	}
	list.Repo = cmp.Or(list.Repo, list.Repos[0].Name)
	// The task is read first, or it could end after the rules were read, and the page stop with the old ones.
	if taskID != 0 {
		task, err := s.pipeline.Task(r.Context(), int64(taskID))
		if err != nil {
			return v, err
		}
		list.Learning, v.Live = &task, !task.Status.Ended()
	}
	all, err := s.pipeline.Rules(r.Context(), list.Repo)
	for _, rule := range all {
		list.Counts[string(rule.Status)]++
	}
	all = slices.DeleteFunc(all, func(rule finding.Rule) bool {
		return string(rule.Status) != list.Status && (list.Status != "" || rule.Status == finding.Retired)
	})
	if all = all[min(offset, len(all)):]; len(all) > rulesPerPage {
		all = all[:rulesPerPage]
		list.Next = "/rules?" + url.Values{"repo": {list.Repo}, "status": {list.Status}, "offset": {strconv.Itoa(offset + rulesPerPage)}}.Encode()
	}
	for _, rule := range all {
		list.Cards = append(list.Cards, newRuleCard(rule))
	}
	return v, err
}

func (s *Site) rule(r *http.Request) (view, error) {
	rule, err := s.pipeline.Rule(r.Context(), r.FormValue("repo"), r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	return view{page: "rule", Title: "Rule " + rule.ID, Section: "rules", Data: new(newRuleCard(rule))}, nil
}

// changeRule sets a status or the fields to what the form says, so that a form sent twice does no more than once.
func (s *Site) changeRule(r *http.Request) (view, error) {
	edit, form := pipeline.RuleEdit{Status: finding.RuleStatus(r.PostForm.Get("status"))}, typedRule(r)
	if edit.Status == "" {
		edit = form.edit()
	}
	rule, err := s.pipeline.EditRule(r.Context(), r.FormValue("repo"), r.PathValue("id"), edit)
	if err == nil {
		return toRule(rule), nil
	}
	v, _ := s.rule(r) // without it, the error has a page to itself
	if card, ok := v.Data.(*ruleCard); ok && edit.Status == "" {
		form.Error = envelope.Describe(err)
		card.Form, v.ShowsError = form, true
	}
	return v, err
}

func (s *Site) addRule(r *http.Request) (view, error) {
	form := typedRule(r)
	rule, err := s.pipeline.AddRule(r.Context(), r.FormValue("repo"), form.edit())
	if err == nil {
		return toRule(rule), nil
	}
	v, _ := s.rules(r) // without it, the error has a page to itself
	if list, ok := v.Data.(*ruleList); ok && len(list.Repos) > 0 {
		form.Error = envelope.Describe(err)
		list.New, v.ShowsError = form, true
	}
	return v, err
}

func toRule(rule finding.Rule) view {
	return redirect("/rules/%s?repo=%s", rule.ID, url.QueryEscape(rule.Repo))
}

func (s *Site) learn(r *http.Request) (view, error) {
	id, err := s.pipeline.RequestLearning(r.Context(), r.FormValue("repo"))
	return redirect("/rules?repo=%s&task=%d", url.QueryEscape(r.FormValue("repo")), id), err
}
