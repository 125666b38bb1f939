package mcpserver

import (
	"context"
	"slices"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
)

const rulesPerAnswer = 25

type rulesInput struct {
	inRepo
	Paths  []string `json:"paths,omitempty" jsonschema:"files that you will change, from the top of the repo; with none, all the rules"`
	Offset int      `json:"offset,omitempty" jsonschema:"rules to skip"`
}

type ruleList struct {
	Rules []briefRule `json:"rules"`
	// beyond counts the rules after these.
	beyond int
}

// briefRule is as much of a rule as it takes to follow it.
type briefRule struct {
	ID          string             `json:"id"`
	Text        scrub.Text         `json:"text"`
	Status      finding.RuleStatus `json:"status"`
	DoNotRaise  bool               `json:"do_not_raise,omitempty"`
	Reason      scrub.Text         `json:"reason,omitzero"`
	Quote       scrub.Text         `json:"quote,omitzero"`
	Example     scrub.Text         `json:"example,omitzero"`
	Paths       []string           `json:"paths"`
	Pattern     string             `json:"pattern,omitempty"`
	Unless      string             `json:"unless,omitempty"`
	TimesRaised int                `json:"times_raised"`
	Links       []string           `json:"links"`
}

func (t Tools) rules(ctx context.Context, repo string, in rulesInput) (any, error) {
	if in.Offset < 0 {
		return nil, fault.New(fault.Usage, "the offset is %d, and cannot be negative", in.Offset)
	}
	all, err := t.Pipeline.Rules(ctx, repo, in.Paths...)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(r finding.Rule) bool { return r.Status == finding.Retired })
	all = all[min(in.Offset, len(all)):]
	list := ruleList{Rules: []briefRule{}, beyond: max(len(all)-rulesPerAnswer, 0)}
	for _, r := range all[:len(all)-list.beyond] {
		list.Rules = append(list.Rules, briefRule{
			r.ID, r.Text, r.Status, r.DoNotRaise, r.Reason, r.Quote, r.Example, r.Paths, r.Pattern, r.Unless, r.TimesRaised, r.Links,
		})
	}
	return list, nil
}
