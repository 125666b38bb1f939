package recall

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"precedent/internal/finding"
)

// isRepeat reports whether the alignment, rather than the model, is why the candidate ranks.
func (c *Candidate) isRepeat() bool { return c.repeated >= max(c.related, 0.2) }

// matched returns the changed lines that the candidate bears on.
func (c *Candidate) matched() []finding.Matched {
	if c.isRepeat() {
		return c.part.matched(c.repeat.fromLine, c.repeat.toLine)
	}
	lines := c.part.windows[c.window].lines
	return c.part.matched(lines[0], lines[len(lines)-1])
}

// reason says in a few words why the candidate ranks.
func (c *Candidate) reason() string { return c.describe(c.isRepeat()) }

// repeatReason is the reason of one that is shown for its repeat, however it ranks.
func (c *Candidate) repeatReason() string { return c.describe(true) }

func (c *Candidate) describe(asRepeat bool) string {
	var clauses []string
	if asRepeat {
		clauses = append(clauses, c.repeat.describe())
	} else if names := c.sharedNames(); len(names) > 0 {
		clauses = append(clauses, "shares "+strings.Join(names, ", "))
	} else if c.shared > 0 {
		clauses = append(clauses, "similar names")
	}
	if asRepeat && c.part.removes {
		clauses = append(clauses, "which this change removes")
	}
	switch dir := path.Dir(c.Path); {
	case c.Path == c.part.file:
		clauses = append(clauses, "same file")
	case dir == path.Dir(c.part.file) && dir != ".":
		clauses = append(clauses, "same folder")
	}
	return cmp.Or(strings.Join(clauses, "; "), "little in common")
}

func (r repeat) describe() string {
	switch {
	case r.cover < 0.8:
		return "repeats part of the code"
	case r.edited:
		return "nearly the same code"
	case r.renamed:
		return "same code with other names"
	}
	return "same code"
}

// sharedNames returns the rarest few names of the best window that the finding has too.
func (c *Candidate) sharedNames() []string {
	const most, longest = 3, 60
	var names []token
	for _, t := range c.part.windows[c.window].tokens {
		same := func(other token) bool { return other.hash == t.hash }
		if t.class == distinctive && len(t.text) <= longest && !slices.ContainsFunc(names, same) &&
			(slices.ContainsFunc(c.tokens, same) || slices.ContainsFunc(c.rest, same)) {
			names = append(names, t)
		}
	}
	slices.SortStableFunc(names, func(a, b token) int {
		return cmp.Or(cmp.Compare(c.scan.rarity(nameTerm(b)), c.scan.rarity(nameTerm(a))), cmp.Compare(len(b.text), len(a.text)))
	})
	var texts []string
	for _, t := range first(names, most) {
		texts = append(texts, t.text)
	}
	return texts
}
