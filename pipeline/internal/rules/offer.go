package rules

import (
	"context"
	"slices"
	"strconv"

	"precedent/internal/finding"
	"precedent/pipeline/internal/diff"
	"precedent/store"
)

// mostOffered bounds the rules that a model is offered for one change.
const mostOffered = 40

// For returns the rules that a change breaks and then, if offer is set, the others that bear on it the most.
func (b Book) For(ctx context.Context, repo store.Repo, files []diff.File, offer bool) ([]finding.Rule, error) {
	active, err := b.Store.ActiveRules(ctx, repo)
	if err != nil {
		return nil, err
	}
	var ids []string
	matched := map[string][]finding.Matched{}
	for i, u := range apply(active, files, offer) {
		if len(u.matched) > 0 || offer && i < mostOffered {
			ids, matched[u.rule.ID] = append(ids, u.rule.ID), u.matched
		}
	}
	if len(ids) == 0 {
		return []finding.Rule{}, nil
	}
	shown, err := b.Store.ShownRules(ctx, repo, ids, b.Config.Privacy.Withholds)
	for i := range shown {
		shown[i].Matched = append(shown[i].Matched, matched[shown[i].ID]...)
	}
	return shown, err
}

// Flaws returns the threads whose own patterns find their flaws in a change, as precedents.
func (b Book) Flaws(ctx context.Context, repo store.Repo, files []diff.File, excludePR int) ([]finding.Precedent, error) {
	patterns, err := b.Store.FlawPatterns(ctx, repo, excludePR)
	if err != nil {
		return nil, err
	}
	asRules := make([]store.Rule, len(patterns))
	for i, p := range patterns {
		asRules[i] = store.Rule{ID: strconv.Itoa(i), Pattern: p.Pattern, Unless: p.Unless, Paths: p.Paths}
	}
	var ids []int64
	matched := map[int64][]finding.Matched{}
	for _, u := range apply(asRules, files, false) {
		if i, _ := strconv.Atoi(u.rule.ID); len(u.matched) > 0 {
			ids, matched[patterns[i].OccurrenceID] = append(ids, patterns[i].OccurrenceID), u.matched
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := b.Store.PrecedentsByID(ctx, repo, ids)
	for i, p := range found {
		const confidence = 0.7
		found[i].Match = finding.Match{
			Score: confidence, Confidence: confidence, Reason: "the same flaw in other code", TimesRaised: 1,
			Matched: matched[p.OccurrenceID], SourceIDs: []string{p.SourceID}, Back: true,
		}
	}
	return slices.DeleteFunc(found, func(p finding.Precedent) bool { return b.Config.Privacy.Withholds(p.File) }), err
}
