package review

import (
	"io"
	"slices"

	"precedent/internal/config"
	"precedent/internal/finding"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/team"
)

// ReadChange is ReadDiff for a change whose revisions can be read. The team's settings come from
// the base, so that a change cannot exempt itself. If they cannot be fetched, nothing may be sent.
func (o *Order) ReadChange(raw io.Reader, base, changed FileReader, privacy config.Privacy) error {
	if err := o.readTeam(base); err != nil {
		return err
	}
	if err := o.ReadDiff(raw, privacy); err != nil || !holds(o.Files, team.File) {
		return err
	}
	// Now is the time to hear of a mistake, before it is in every review.
	content, _, err := changed(team.File)
	_, mistakes := team.Parse(content)
	o.notice(scrub.Const("This change edits `" + team.File + "`. It was reviewed with the settings from before it."))
	for _, mistake := range mistakes {
		if mistake != team.SentNothing && !slices.Contains(o.Notices, mistake) {
			o.notice(scrub.Sprintf("After this change, %s", mistake))
		}
	}
	return err
}

func (o *Order) readTeam(base FileReader) error {
	content, _, err := base(team.File)
	settings, mistakes := team.Parse(content)
	o.Team, o.Notices = settings, slices.Concat(o.Notices, mistakes)
	return err
}

// withMinor puts back the findings that were under the floor, so that they are followed like any other.
func withMinor(earlier Result) Result {
	earlier.Findings, earlier.Unplaced = slices.Clone(earlier.Findings), slices.Clone(earlier.Unplaced)
	for _, f := range earlier.Minor {
		if f.Line > 0 {
			earlier.Findings = append(earlier.Findings, f)
		} else {
			earlier.Unplaced = append(earlier.Unplaced, f)
		}
	}
	return earlier
}

// applyTeam takes out the findings that the team does not want, and says how many they were.
func (p *pass) applyTeam() {
	r, ignored := p.result, 0
	r.Stats.BelowFloor = 0
	unwanted := func(f Finding) bool {
		switch {
		case p.Team.Ignores(f.File):
			ignored++
		case !p.Team.BelowFloor(f.Finding):
			return false
		default:
			r.Stats.BelowFloor++
			// A rule makes its findings anew on each pass, and a purge would not find its words here.
			if f.Linter != byRules {
				r.Minor = append(r.Minor, f)
			}
		}
		return true
	}
	p.dropWithheldCode()
	r.Findings, r.Unplaced = slices.DeleteFunc(r.Findings, unwanted), slices.DeleteFunc(r.Unplaced, unwanted)
	r.Fixed = slices.DeleteFunc(r.Fixed, func(f finding.Finding) bool { return p.Team.Ignores(f.File) || p.Team.BelowFloor(f) })
	if n := r.Stats.BelowFloor; n > 0 {
		r.Notices = append(r.Notices, scrub.Sprintf("Left out %s below the `min_severity` of `%s`, %s.", findings(n), team.File, p.Team.MinSeverity))
	}
	if ignored > 0 {
		r.Notices = append(r.Notices, scrub.Sprintf("Left out %s in files that `%s` ignores.", findings(ignored), team.File))
	}
}

// dropWithheldCode takes the code out of the findings in the team's never-send files. A
// remembered finding's code goes to the embedder, in a job that knows only the operator's list.
func (p *pass) dropWithheldCode() {
	for i, f := range p.result.Findings {
		if slices.ContainsFunc(p.Files, func(file diff.File) bool { return file.Path == f.File && p.teamWithholds(file) }) {
			kept := &p.result.Findings[i]
			kept.QuotedCode, kept.Context, kept.SuggestedPatch, kept.After = scrub.Text{}, scrub.Text{}, scrub.Text{}, nil
		}
	}
}

// teamWithholds reports whether a file is never-send by the team's settings alone.
func (p *pass) teamWithholds(file diff.File) bool {
	return (p.Team.SendNothing || len(p.Team.NeverSend) > 0) && Withheld(p.Privacy, file) && !Withheld(p.operator, file)
}

func findings(n int) string {
	if n == 1 {
		return "1 finding"
	}
	return scrub.Sprintf("%d findings", n).String()
}
