// Package sarif reads the results of an analyser from a SARIF 2.1.0 log.
package sarif

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/finding"
	"precedent/internal/scrub"
)

// Result is one thing that an analyser reported.
type Result struct {
	Tool, Rule string
	// Path is relative to the analysed tree where the log allows, and else
	// absolute. It is empty for a result about no file, and may point anywhere.
	Path          string
	Line, EndLine int // 0 if the log gives none
	// Offset and Length place a result that has no Line. They count bytes or characters.
	Offset, Length int
	Severity       finding.Severity
	Message        scrub.Text
	// Snippet is the flagged code, and Context the code around it, if the log holds them.
	Snippet, Context scrub.Text
	// Fix is what the analyser would put in place of the whole of Snippet.
	Fix scrub.Text
	// Suppressed is set if the team has silenced the result, for the Justification.
	Suppressed    bool
	Justification scrub.Text
	// Repo is the address of the analysed repository, if the log gives it.
	Repo scrub.Text
}

// These types hold the few parts of the schema that we use. go-sarif's cannot
// tell a missing index from 0, so they would give a result the wrong rule or file.
type (
	text    struct{ Text, Markdown string }
	message struct {
		text
		ID        string
		Arguments []string
	}
	properties struct {
		SecuritySeverity any `json:"security-severity"`
	}
	rule struct {
		ID                   string
		ShortDescription     text
		MessageStrings       map[string]text
		DefaultConfiguration struct{ Level string }
		Properties           properties
	}
	component struct {
		Name                 string
		Rules                []rule
		GlobalMessageStrings map[string]text
	}
	artifactLocation struct {
		URI, URIBaseID string
		Index          *int
	}
	region struct {
		StartLine, EndLine, StartColumn, EndColumn int
		CharOffset, CharLength                     int
		ByteOffset, ByteLength                     int
		Snippet                                    text
	}
	physicalLocation struct {
		ArtifactLocation      artifactLocation
		Region, ContextRegion region
	}
	result struct {
		RuleID    string
		RuleIndex *int
		Rule      struct {
			ID            string
			Index         *int
			ToolComponent struct {
				Name  string
				Index *int
			}
		}
		Kind, Level, BaselineState string
		Message                    message
		Properties                 properties
		Locations                  []struct{ PhysicalLocation physicalLocation }
		Suppressions               []struct{ Status, Justification string }
		Fixes                      []struct {
			ArtifactChanges []struct {
				Replacements []struct {
					DeletedRegion   region
					InsertedContent text
				}
			}
		}
	}
	// run is all of a run but its results.
	run struct {
		Tool struct {
			Driver     component
			Extensions []component
		}
		Invocations              []invocation
		OriginalURIBaseIDs       map[string]artifactLocation
		Artifacts                []struct{ Location artifactLocation }
		VersionControlProvenance []struct{ RepositoryURI string }
	}
)

// at follows an index, which may be absent, -1 or wrong.
func at[T any](items []T, index *int) (item T, ok bool) {
	if index == nil || *index < 0 || *index >= len(items) {
		return item, false
	}
	return items[*index], true
}

// reported is false for a check that passed, and for a result that has gone since the baseline.
func (r result) reported() bool {
	return r.Kind != "pass" && r.Kind != "notApplicable" && r.BaselineState != "absent"
}

func (u *run) tool() string { return scrub.Clean(u.Tool.Driver.Name).String() }

func (u *run) resolve(r result) (Result, error) {
	owner, rule := u.rule(r)
	level, err := severity(r, rule)
	if err != nil {
		return Result{}, err
	}
	out := Result{
		Tool:     u.tool(),
		Rule:     scrub.Clean(cmp.Or(r.RuleID, r.Rule.ID, rule.ID)).String(),
		Severity: level,
		Message:  scrub.Clean(r.Message.words(owner, rule)),
	}
	if len(u.VersionControlProvenance) == 1 {
		out.Repo = scrub.Clean(u.VersionControlProvenance[0].RepositoryURI)
	}
	for _, s := range r.Suppressions {
		if s.Status == "" || s.Status == "accepted" {
			out.Suppressed, out.Justification = true, scrub.Clean(s.Justification)
		}
	}
	if len(r.Locations) == 0 {
		return out, nil
	}
	where := r.Locations[0].PhysicalLocation
	out.Path = u.path(where.ArtifactLocation)
	if out.Line, out.EndLine = where.Region.lines(); out.Line == 0 {
		out.Offset = max(where.Region.ByteOffset, where.Region.CharOffset, 0)
		out.Length = max(where.Region.ByteLength, where.Region.CharLength, 0)
	}
	out.Snippet, out.Context = where.code()
	out.Fix = r.fix(where.Region)
	out.dropCredential(strings.TrimSpace(where.Region.Snippet.Text))
	return out, nil
}

var aboutCredentials = regexp.MustCompile(`(?i)leaks|trufflehog|secret|passw|credential|token|(api|access|private).?key`)

// dropCredential removes a secret scanner's snippet, which is the credential
// itself: out of its line, the scrubber cannot know it for one.
func (r *Result) dropCredential(snippet string) {
	const shortest = 6
	if len(strings.Trim(snippet, `"'`)) < shortest || strings.ContainsAny(snippet, " \t\n") || !aboutCredentials.MatchString(r.Tool+" "+r.Rule) {
		return
	}
	if r.Snippet.TrimSpace() == scrub.Clean(snippet) {
		r.Snippet = scrub.Text{}
	}
	for _, text := range []*scrub.Text{&r.Snippet, &r.Context, &r.Message, &r.Fix} {
		*text = text.ReplaceAll(strings.Trim(snippet, `"'`), scrub.Placeholder)
	}
}

func (u *run) rule(r result) (component, rule) {
	owner, ok := at(u.Tool.Extensions, r.Rule.ToolComponent.Index)
	if !ok {
		owner = u.Tool.Driver
		if i := slices.IndexFunc(u.Tool.Extensions, func(c component) bool { return c.Name != "" && c.Name == r.Rule.ToolComponent.Name }); i >= 0 {
			owner = u.Tool.Extensions[i]
		}
	}
	id := cmp.Or(r.RuleID, r.Rule.ID)
	// An id may name a part of its rule, as in "CA1001/field".
	named := func(candidate rule) bool { return candidate.ID == id || strings.HasPrefix(id, candidate.ID+"/") }
	if found, ok := at(owner.Rules, cmp.Or(r.Rule.Index, r.RuleIndex)); ok && (id == "" || named(found)) {
		return owner, found
	}
	for _, c := range append([]component{owner}, u.Tool.Extensions...) {
		if i := slices.IndexFunc(c.Rules, named); i >= 0 {
			return c, c.Rules[i]
		}
	}
	return owner, rule{}
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{\d+\}`)

// maxMessageBytes stops a template that repeats a long argument many times.
const maxMessageBytes = 1 << 20

func (m message) words(owner component, r rule) string {
	words := cmp.Or(m.Text, m.Markdown, r.MessageStrings[m.ID].Text, owner.GlobalMessageStrings[m.ID].Text, r.ShortDescription.Text, r.ID)
	if len(m.Arguments) == 0 && m.Text != "" {
		return words
	}
	room := maxMessageBytes
	return placeholder.ReplaceAllStringFunc(words, func(found string) string {
		i, err := strconv.Atoi(found[1 : len(found)-1])
		if err != nil {
			return found[1:]
		}
		argument, ok := at(m.Arguments, &i)
		if room -= len(argument); !ok || room < 0 {
			return found
		}
		return argument
	})
}

// path follows a location's bases as far as the first absolute one, which is
// taken for the root of the tree.
func (u *run) path(l artifactLocation) string {
	if artifact, ok := at(u.Artifacts, l.Index); ok && l.URI == "" {
		l = artifact.Location
	}
	if l.URI == "" {
		return ""
	}
	name := decodeURI(l.URI)
	const maxBases = 16 // they may form a loop
	for range maxBases {
		if l = u.OriginalURIBaseIDs[l.URIBaseID]; l.URI == "" || absolute(name) || absolute(decodeURI(l.URI)) {
			break
		}
		name = path.Join(decodeURI(l.URI), name)
	}
	shortest := name
	for _, base := range u.OriginalURIBaseIDs {
		root := decodeURI(base.URI)
		inside, ok := strings.CutPrefix(name, strings.TrimSuffix(root, "/")+"/")
		if ok && absolute(root) && root != "/" && (shortest == name || len(inside) > len(shortest)) {
			shortest = inside
		}
	}
	return shortest
}

func decodeURI(uri string) string {
	if rest, ok := strings.CutPrefix(uri, "file:"); ok {
		uri = strings.TrimPrefix(strings.TrimPrefix(rest, "//localhost"), "//")
	}
	if strings.Contains(uri, "://") { // an address, which may hold a password
		uri = scrub.Clean(uri).String()
	}
	if decoded, err := url.PathUnescape(uri); err == nil {
		uri = decoded
	}
	return path.Clean(scrub.Path(strings.ReplaceAll(uri, `\`, "/")))
}

func absolute(name string) bool { return path.IsAbs(name) || strings.Contains(name, ":/") }

func (r region) lines() (line, endLine int) {
	if r.StartLine < 1 {
		return 0, 0
	}
	// endColumn is exclusive, so a region that ends in column 1 stops on the line before.
	if r.EndColumn == 1 && r.EndLine > r.StartLine {
		return r.StartLine, r.EndLine - 1
	}
	return r.StartLine, max(r.EndLine, r.StartLine)
}

// code prefers whole lines of the context to a snippet, which may be a few
// columns that would not show the scrubber a credential for what it is.
func (l physicalLocation) code() (snippet, context scrub.Text) {
	clean := func(t text) scrub.Text {
		return scrub.Clean(strings.TrimRight(strings.ReplaceAll(t.Text, "\r\n", "\n"), "\n"))
	}
	snippet, context = clean(l.Region.Snippet), clean(l.ContextRegion.Snippet)
	if snippet.String() == "requires login" { // what Semgrep writes for those without an account
		snippet = scrub.Text{}
	}
	line, endLine := l.Region.lines()
	first := l.ContextRegion.StartLine
	for _, text := range []scrub.Text{snippet, context} {
		if code, from, ok := unnumbered(text, line); ok {
			snippet, context, first = code, code, from
		}
	}
	if lines := context.Lines(); first > 0 && line >= first && endLine-first < len(lines) {
		return scrub.Join(lines[line-first:endLine-first+1], "\n"), context
	}
	return snippet, context
}

var lineNumber = regexp.MustCompile(`^[ >]*(\d+)(?: ?[:|│] ?|[ \t]|$)`)

// unnumbered takes the numbers off a listing, as gosec writes for a snippet. They
// must count up through the flagged line, which data that starts with digits will not.
func unnumbered(listing scrub.Text, flagged int) (code scrub.Text, first int, ok bool) {
	lines := listing.Lines()
	for i, line := range lines {
		m := lineNumber.FindStringSubmatch(line.String())
		if m == nil || len(lines) == 1 && !strings.ContainsAny(m[0], ":|│") {
			return code, 0, false
		}
		n, _ := strconv.Atoi(m[1])
		if first = cmp.Or(first, n); n != first+i {
			return code, 0, false
		}
		lines[i] = line.Slice(len(m[0]), line.Len())
	}
	// Without its numbers, a credential that spans lines may show for the first time.
	return scrub.Clean(scrub.Join(lines, "\n").String()), first, first <= flagged && flagged < first+len(lines)
}

// fix returns a result's one replacement, if it is of just the lines that the result flags.
func (r result) fix(flagged region) scrub.Text {
	if len(r.Fixes) == 0 || len(r.Fixes[0].ArtifactChanges) != 1 || len(r.Fixes[0].ArtifactChanges[0].Replacements) != 1 {
		return scrub.Text{}
	}
	change := r.Fixes[0].ArtifactChanges[0].Replacements[0]
	deleted := change.DeletedRegion
	line, endLine := flagged.lines()
	from, to := deleted.lines()
	if from == 0 || from != line || to != endLine || deleted.StartColumn > 1 || deleted.EndColumn > 1 ||
		deleted.EndColumn == 1 && deleted.EndLine <= deleted.StartLine {
		return scrub.Text{}
	}
	return scrub.Clean(strings.TrimRight(change.InsertedContent.Text, "\r\n"))
}
