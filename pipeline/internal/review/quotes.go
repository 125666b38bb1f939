package review

import (
	"context"
	"encoding/json"
	"slices"

	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/anchor"
	"precedent/pipeline/internal/plan"
	"precedent/pipeline/internal/prompt"
)

// addAnswer places a model's findings by their quotes. It asks once more for those
// that fit no line, or several; any that still fit none are kept without a place.
func (p *pass) addAnswer(ctx context.Context, batch plan.Batch, findings []finding.Finding) {
	var unclear []*finding.Finding
	for i, f := range findings {
		if _, _, sure := p.place(batch, f); !sure && len(unclear) < maxRequoted {
			unclear = append(unclear, &findings[i])
		}
	}
	if unclear != nil {
		p.requote(ctx, batch, unclear)
	}
	for _, f := range findings {
		if place, ok, _ := p.place(batch, f); ok {
			p.add(Finding{Finding: f}, place)
			continue
		}
		if path := anchor.File(p.sendable, f.File); path != "" {
			f.File = path
		}
		p.addUnplaced(Finding{Finding: f})
	}
}

// place prefers the lines that the model was shown, as the same code may stand
// elsewhere in the file. A line number only chooses between equal quotes, and as
// models miscount, it does not make a suggestion safe.
func (p *pass) place(batch plan.Batch, f finding.Finding) (place anchor.Placement, ok, sure bool) {
	shown, wasShown := anchor.Place(batch, f.File, f.QuotedCode, f.Line)
	if !wasShown {
		place, ok = anchor.Place(p.sendable, f.File, f.QuotedCode, f.Line)
		return place, ok, ok && !place.Repeated
	}
	place, ok = anchor.Place(p.sendable, shown.File, f.QuotedCode, shown.Line)
	sure = ok && (!shown.Repeated || place.Line <= f.Line && f.Line <= place.EndLine)
	return place, ok, sure
}

// maxRequoted keeps the second question within the room that the first had beside the diff.
const maxRequoted = 12

const requote = `You reported the findings below, but their quoted_code is not in this diff, or fits more than one place in it. ` +
	`Report the same findings again, in the same order and with the same titles. Copy each quoted_code exactly from the diff, ` +
	`with as many neighbouring lines as make it unique, and let suggested_patch replace all of those lines.`

// requote mends the quotes of findings in place. If the call fails they stay as they are.
func (p *pass) requote(ctx context.Context, batch plan.Batch, unclear []*finding.Finding) {
	var asked []map[string]any
	for _, f := range unclear {
		asked = append(asked, map[string]any{
			"file": f.File, "title": scrub.Shorten(f.Title, 100), "rationale": scrub.Shorten(f.Rationale, 300), "quoted_code": scrub.Shorten(f.QuotedCode, 200),
		})
	}
	list, _ := json.Marshal(asked) // which escapes "<", so that no tag of the prompt can be forged
	answer, err := p.send(ctx, Format, scrub.Sprintf("%s\n\n"+requote+"\n%s", prompt.User(prompt.Input{Files: batch}, p.Budget), string(list)), nil)
	if err != nil {
		return
	}
	for i, f := range unclear {
		titled := func(again finding.Finding) bool { return again.Title == f.Title }
		if len(answer.Findings) != len(unclear) || !titled(answer.Findings[i]) {
			i = slices.IndexFunc(answer.Findings, titled)
		}
		if i < 0 {
			continue
		}
		again := answer.Findings[i]
		_, placed, _ := p.place(batch, *f)
		if _, ok, sure := p.place(batch, again); sure || ok && !placed {
			f.File, f.Line, f.QuotedCode, f.SuggestedPatch = again.File, again.Line, again.QuotedCode, again.SuggestedPatch
		}
	}
}
