package review

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"precedent/internal/fault"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/provider"
)

// Refutation is a finding that verification dropped.
type Refutation struct {
	Finding
	Reason scrub.Text `json:"reason"`
	// Proof is the lines of code that refuted it. While they stand, the finding is dropped
	// again without a call. Once a push has taken one away, the finding may have come true.
	Proof []scrub.Text `json:"proof"`
}

type verdict struct {
	refuted          bool
	reason, evidence scrub.Text
}

var verdictFormat = model.Format[map[string]verdict]{Decode: decodeVerdicts, Schema: model.Schema{
	Name: "verdicts", Keys: []string{"verdicts"},
	Reminder: `That could not be read. Reply with one JSON object and nothing else: {"verdicts": [{"id", "reason", "evidence", "verdict"}]}.`,
	JSON: `{
	"type": "object", "additionalProperties": false, "required": ["verdicts"],
	"properties": {"verdicts": {"type": "array", "items": {
		"type": "object", "additionalProperties": false, "required": ["id", "reason", "evidence", "verdict"],
		"properties": {
			"id": {"type": "string"},
			"reason": {"type": "string"},
			"evidence": {"type": "string"},
			"verdict": {"type": "string", "enum": ["refuted", "stands"]}
		}
	}}}
}`,
}}

// decodeVerdicts reads the verdicts by id. Of two on one finding, the one that keeps it wins.
func decodeVerdicts(objects []model.Object) (map[string]verdict, error) {
	verdicts := map[string]verdict{}
	for _, object := range objects {
		list, _ := object.Field("verdicts").([]any)
		for _, item := range list {
			fields, _ := item.(map[string]any)
			entry := model.Object(fields)
			said := strings.ToLower(entry.Text("verdict").TrimSpace().String())
			id := "F" + strings.TrimLeft(entry.Text("id").TrimSpace().String(), "Ff")
			if earlier, twice := verdicts[id]; (said == "refuted" || said == "stands") && (!twice || earlier.refuted) {
				verdicts[id] = verdict{refuted: said == "refuted", reason: entry.Text("reason").TrimSpace(), evidence: entry.Text("evidence")}
			}
		}
	}
	if len(verdicts) == 0 {
		return nil, errors.New("it held no JSON object with a list of verdicts")
	}
	return verdicts, nil
}

// verify tries to refute the findings that the model has just added: those from these
// places of the two lists on. Earlier ones have had their turn, and may be posted.
func (p *pass) verify(ctx context.Context, in prompt.Input, budget prompt.Budget, placed, unplaced int) {
	fresh := slices.Concat(p.result.Findings[placed:], p.result.Unplaced[unplaced:])
	if len(fresh) == 0 {
		return
	}
	code := p.codeOf(in)
	dropped, checked := map[string]bool{}, map[string]bool{}
	var open []Finding
	for _, f := range fresh {
		switch {
		case slices.Contains(p.twinned, f.Fingerprint):
			checked[f.Fingerprint] = true // To refute it in one place would drop it in the other too.
		case slices.ContainsFunc(p.result.Refuted, func(r Refutation) bool { return r.covers(f) && code.proves(f, r.Proof) }):
			dropped[f.Fingerprint] = true
		case !p.Team.BelowFloor(f.Finding) && !p.Team.Ignores(f.File):
			open = append(open, f)
		}
	}
	for len(open) > 0 {
		claims := make([]finding.Finding, len(open))
		for i, f := range open {
			claims[i] = f.Finding
		}
		user, n := prompt.Verify(in, claims, budget)
		verdicts, usage, err := verdictFormat.Ask(ctx, p.Chat, model.Request{System: prompt.VerifySystem(), User: user})
		if p.count(usage); err != nil {
			p.unverified = fault.Scrubbed(err)
			break
		}
		for i, f := range open[:n] {
			v, answered := verdicts[prompt.FindingID(i)]
			checked[f.Fingerprint] = answered
			// A verdict with no code behind it is only a second opinion.
			if proof := code.find(f, v.evidence); v.refuted && !v.reason.IsZero() && len(proof) > 0 {
				p.refute(f, v.reason, proof, user)
				dropped[f.Fingerprint] = true
			}
		}
		open = open[n:]
	}
	sift := func(list []Finding, from int) []Finding {
		kept := slices.DeleteFunc(list[from:], func(f Finding) bool { return dropped[f.Fingerprint] })
		for i := range kept {
			kept[i].Unverified = !checked[kept[i].Fingerprint]
		}
		return list[:from+len(kept)]
	}
	p.result.Findings, p.result.Unplaced = sift(p.result.Findings, placed), sift(p.result.Unplaced, unplaced)
}

func (p *pass) refute(f Finding, reason scrub.Text, proof []scrub.Text, sent scrub.Text) {
	const maxReasonBytes = 1000
	f.SuggestedPatch = scrub.Text{}
	others := slices.DeleteFunc(p.result.Refuted, func(r Refutation) bool { return r.covers(f) })
	p.result.Refuted = append(others, Refutation{Finding: f, Reason: scrub.Shorten(WithSuppliedLinks(reason, sent), maxReasonBytes), Proof: proof})
}

// covers reports whether f is the refuted finding again. Asked twice, a model may quote a line more or
// less. But the line more may hold another fault, which must get its own hearing, so then the title has to agree.
func (r Refutation) covers(f Finding) bool {
	if r.File != f.File || r.Removed != f.Removed || f.EndLine < r.Line || r.EndLine < f.Line {
		return false
	}
	within := f.Line > 0 && r.Line <= f.Line && f.EndLine <= r.EndLine
	return r.Fingerprint == f.Fingerprint || within && r.Category == f.Category || !f.Title.IsZero() && r.Title == f.Title
}

// carryRefuted keeps the earlier refutations whose code is still in the change.
func (p *pass) carryRefuted(earlier Result) {
	for _, r := range earlier.Refuted {
		place, found := p.findAgain(r.Finding)
		switch {
		case p.changes(r.File) && !holds(p.sendable, r.File), p.Team.Ignores(r.File):
			continue
		case r.Line > 0 && found:
			r.moveTo(place)
		case !p.lacksDiff(r.File) && (r.Line > 0 || !p.changes(r.File)):
			continue
		}
		p.result.Refuted = append(p.result.Refuted, r)
	}
}

// reportVerification counts what was refuted, and says how many findings went unchecked.
func (p *pass) reportVerification() {
	open := slices.Concat(p.result.Findings, p.result.Unplaced)
	p.result.Refuted = slices.DeleteFunc(p.result.Refuted, func(r Refutation) bool { return slices.ContainsFunc(open, r.covers) })
	p.result.Stats.Refuted = len(p.result.Refuted)
	unchecked := slices.DeleteFunc(open, func(f Finding) bool { return !f.Unverified })
	if !p.Verify || len(unchecked) == 0 {
		return
	}
	notice := scrub.Sprintf("Verification failed, so it left %s unchecked.", findings(len(unchecked)))
	if p.unverified != nil {
		// A notice is posted, and a provider's own words never are.
		notice = scrub.Sprintf("%s Cause: %s.", notice, strings.TrimSuffix(provider.WithoutReason(p.unverified.Message), "."))
	}
	p.result.Notices = append(p.result.Notices, notice)
}

// known is the code that a refutation may cite, without its white space.
type known struct{ standing, removed string }

// codeOf takes the whole change of the files of a call, as a push shows the model only what is new.
func (p *pass) codeOf(in prompt.Input) known {
	var standing, removed []scrub.Text
	for _, file := range p.sendable {
		if !holds(in.Files, file.Path) {
			continue
		}
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines {
				if line.Op == diff.Removed {
					removed = append(removed, line.Text)
				} else {
					standing = append(standing, line.Text)
				}
			}
		}
		for _, d := range p.Enclosing[file.Path] {
			standing = append(standing, d.Code)
		}
	}
	for _, e := range in.Code {
		standing = append(standing, e.Code)
	}
	return known{finding.Bare(scrub.Join(standing, "")), finding.Bare(scrub.Join(removed, ""))}
}

// proves reports whether all the lines are there. Code that the change removes can only speak for a finding about such code.
func (k known) proves(f Finding, lines []scrub.Text) bool {
	return !slices.ContainsFunc(lines, func(line scrub.Text) bool {
		bare := finding.Bare(line)
		return !strings.Contains(k.standing, bare) && (!f.Removed || !strings.Contains(k.removed, bare))
	})
}

// find returns the lines of the evidence that are really in the code. A bracket or a lone word is anywhere, and counts for nothing.
func (k known) find(f Finding, evidence scrub.Text) (proof []scrub.Text) {
	const minBytes = 8
	for _, line := range evidence.Lines() {
		if line = line.TrimSpace(); strings.HasPrefix(line.String(), "+") || strings.HasPrefix(line.String(), "-") {
			line = line.Slice(1, line.Len())
		}
		if bare := finding.Bare(line); len(bare) >= minBytes && strings.ContainsFunc(bare, unicode.IsLetter) && k.proves(f, []scrub.Text{line}) {
			proof = append(proof, line)
		}
	}
	return proof
}
