package review

import (
	"context"
	"slices"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/team"
)

// maxHalvings bounds the calls that a model which never finishes can cost.
const maxHalvings = 2

// ask has the model review one batch, or its halves if it was too much.
func (p *pass) ask(ctx context.Context, batch plan.Batch, halvings int) {
	why := p.halted
	var in prompt.Input
	if why == nil {
		budget := p.Budget
		// The room that a half leaves is not filled again, or it would be no smaller.
		if halvings == maxHalvings {
			budget = budget.Beside(batch)
		}
		in, budget = p.material(ctx, batch, budget)
		why = fault.Scrubbed(p.call(ctx, in, budget))
	}
	if why != nil && why.Code == fault.ModelIncomplete {
		if halves := plan.Halve(batch); halves != nil && halvings > 0 {
			for _, half := range halves {
				p.ask(ctx, half, halvings-1)
			}
			return
		}
		if len(in.Guidelines)+len(in.Enclosing)+len(in.Code)+len(in.Commits) > 0 {
			why = p.callBare(ctx, in)
		}
	}
	if why == nil {
		return
	}
	if !slices.Contains([]fault.Code{fault.ModelIncomplete, fault.ModelRefused, fault.ProviderMalformed}, why.Code) {
		p.halted = why
	}
	for _, file := range batch {
		p.failed[file.Path] = why
	}
	// Prefer a failure that is worth a retry, so that the review gets one.
	if p.result.Failure == nil || why.Retryable {
		p.result.Failure = why
	}
}

// callBare is the last try for a model whose context has room for the diff, but not for what explains it.
func (p *pass) callBare(ctx context.Context, in prompt.Input) *fault.Error {
	in.Guidelines, in.Enclosing, in.Code, in.Commits, in.Changed = nil, nil, nil, nil, nil
	why := fault.Scrubbed(p.call(ctx, in, p.Budget))
	if why == nil {
		p.notice(scrub.Const("The model could not finish with the guidelines and the surrounding code, so some files were reviewed without. Lower `review.max_input_tokens` to fit its context."))
	}
	return why
}

// material gathers what goes with a batch, and returns the budget that it is to be worded in.
func (p *pass) material(ctx context.Context, batch plan.Batch, budget prompt.Budget) (prompt.Input, prompt.Budget) {
	in := prompt.Input{
		Files: batch, Description: p.Description, Commits: p.Commits, Guidelines: p.Guidelines, Language: p.Team.Language,
		Precedents: precedentsOf(batch, p.Precedents), Rules: rulesOf(batch, p.Rules),
	}
	if !p.Privacy.Withholds(team.File) {
		in.Instructions = p.Team.InstructionsFor(batch)
	}
	if changedLines(batch) < p.pending {
		in.Changed = p.Team.Heeded(p.sendable)
		for _, o := range p.Omitted {
			in.Unnamed += max(o.Unlisted, 1)
		}
		in.Unnamed += len(p.Files) - len(in.Changed)
	}
	var current []string
	if in.Enclosing, current = p.enclosing(batch); p.Related == nil {
		return in, budget
	}
	if len(current) == 0 {
		// The index supplies the changed definitions too, and gets their room.
		budget.Code, budget.Enclosing = budget.Code+budget.Enclosing, 0
	}
	in.Code = p.Related(ctx, batch, budget.RoomForCode(), current...)
	return in, budget
}

func (p *pass) call(ctx context.Context, in prompt.Input, budget prompt.Budget) error {
	format := Format
	if in.Remembers() {
		format = citingFormat
	}
	user := prompt.User(in, budget)
	answer, err := p.send(ctx, format, user, p.Tools)
	if err != nil {
		return err
	}
	keepSuppliedLinks(&answer, user)
	if summary := answer.Summary.TrimSpace(); !summary.IsZero() && !slices.Contains(p.summaries, summary) {
		p.summaries = append(p.summaries, summary)
	}
	for i := range answer.Findings {
		cite(&answer.Findings[i], in, user)
	}
	placed, unplaced := len(p.result.Findings), len(p.result.Unplaced)
	p.addAnswer(ctx, in.Files, answer.Findings)
	if p.Verify {
		p.verify(ctx, in, budget, placed, unplaced)
	}
	return nil
}

// send asks the model, and counts what that used.
func (p *pass) send(ctx context.Context, format model.Format[Answer], user scrub.Text, tools []model.Tool) (Answer, error) {
	answer, usage, err := format.Ask(ctx, p.Chat, model.Request{System: prompt.System(), User: user, Tools: tools})
	p.count(usage)
	return answer, err
}

func (p *pass) count(usage model.Usage) {
	stats := &p.result.Stats
	stats.ModelCalls += usage.Calls
	stats.InputTokens += usage.InputTokens
	stats.OutputTokens += usage.OutputTokens
	givenUp := slices.Concat(strings.Fields(stats.GivenUp), usage.GivenUp)
	stats.GivenUp = strings.Join(slices.Compact(slices.Sorted(slices.Values(givenUp))), " ")
}
