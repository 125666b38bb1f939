// Package judge reads what a review thread is about: whether it teaches
// anything, which tokens were the flaw, and what replaced them.
//
// It parses no programming language, calls no model and reads English. Package
// outcome reads the replies.
package judge

import (
	"strings"
	"sync"

	"precedent/internal/finding"
	"precedent/internal/sieve"
	"precedent/pipeline/internal/lexical"
	"precedent/store"
)

// Version is stored with each judgement. Raise it when a thread could get
// another kind or outcome, and stored threads are judged again.
const Version = 1

// Reading is what the first comment of a thread says about its code.
type Reading struct {
	Kind finding.Kind
	Flaw
	// Asks are the things that it may be asking for, the likeliest first.
	Asks []Ask
	// Prose is the writer's own words, without code blocks, quotations and links.
	Prose string
	// Words counts the words of Prose.
	Words int
	// Against is set when it wants something taken away.
	Against bool
	// Query is set when it only wants to know something.
	Query bool
	// Echo is set when it only points back at another comment, as "same here" does.
	Echo bool
	// Rewording is set when it mends the spelling or the wording of one text.
	Rewording bool

	opening      string       // the start of Prose, where people say what they want
	said         *sieve.Sieve // opening, in lower case
	openingNames []string
	vocabulary   vocabulary
}

// Shares reports whether a name means the same in other code, as a function's does and a variable's does not.
func (r *Reading) Shares(name string) bool { return r.vocabulary.shared(name) }

// SpeaksOfLines reports whether the comment uses a word of a name in the flagged lines, as "sleeping" does of time.Sleep.
func (r *Reading) SpeaksOfLines() bool {
	const shortest = 5
	said := strings.ToLower(r.opening)
	for _, name := range r.vocabulary.filter(Tokens(r.Lines)) {
		for _, word := range lexical.Split(name) {
			if len(word) >= shortest && strings.Contains(said, strings.TrimSuffix(word, "e")) {
				return true
			}
		}
	}
	return false
}

// Compact frees what is only needed to read the words, for a caller that keeps
// many readings. Shares then answers only for the names of the flagged lines.
func (r *Reading) Compact() {
	const keptProse = 600
	var small vocabulary
	for _, name := range names(Tokens(r.Lines)) {
		if !r.Shares(name) {
			small.names = append(small.names, name)
		}
	}
	r.vocabulary, r.opening, r.said, r.openingNames = small, "", nil, nil
	r.Prose = strings.Clone(strings.ToValidUTF8(r.Prose[:min(len(r.Prose), keptProse)], ""))
}

// Read judges a thread. It does not look at the replies, only at their Outcome.
func Read(t *store.Thread) *Reading {
	c := readComment(t)
	r := &Reading{Prose: c.prose, Words: c.words, opening: c.opening, Flaw: readFlaw(t, c)}
	cue := cues()
	said := sift(strings.ToLower(c.opening))
	r.said, r.openingNames = said, Named(c.opening)
	requests := cue.request.in(said)
	r.Against = cue.against.in(said) || r.Fixed && len(r.Added) == 0 && len(r.Removed) > 0
	r.Query = !c.hasCode && !r.Against && cue.query.in(said) && t.Outcome != finding.Accepted
	r.Echo = !c.hasCode && cue.echo.in(said)
	r.vocabulary = newVocabulary(t, r)
	r.Asks = r.findAsks()
	r.Rewording = said.Holds("typo", "spel", "grammar", "s/") && cue.typo.in(said) || r.InProse && r.Fixed && len(r.Asks) == 0

	const brief = 15
	switch {
	case c.words == 0 && !c.hasCode && !strings.Contains(t.Rationale.String(), "://"),
		!c.hasCode && cue.courtesy.in(said) && !requests && !r.Against && c.words <= brief && !said.Holds("?"),
		!c.hasCode && cue.report.in(said), !c.suggests && !r.Against && cue.aside.in(said) && len(r.Asks) == 0,
		r.Query && !requests && len(r.Asks) == 0 && t.Outcome == finding.Dismissed:
		r.Kind, r.Asks = finding.Chatter, nil
	case r.Rewording, r.Query:
		r.Kind, r.Asks = finding.OneOff, nil
	case len(r.Asks) > 0 && r.Asks[0].Strength >= Firm, cue.convention.in(said):
		r.Kind = finding.Lesson
	default:
		r.Kind = finding.OneOff
	}
	return r
}

// phrases are matched against the opening of a comment, in lower case.
type phrases struct {
	request, against, query, typo, courtesy, report, aside, echo, convention, instead, callsFor *phrase
}

var cues = sync.OnceValue(func() phrases {
	return phrases{
		request: newPhrase(`\b(should|shouldnt|could|can|please|pls|maybe|perhaps|use|add|miss(ing|es)|make|mark|needs?|must|prefer|` +
			`better|nit|instead|suggest|consider|why not|reason|about|lets|want|wrap|but|would|replace|try)\b`),
		against: newPhrase(`\b(unnecessary|unneeded|redundant|superfluous|remove|drop|delete|rid|avoid|omit|be (removed|dropped|deleted))\b|` +
			`\b(not|isnt|arent|dont|doesnt|shouldnt|no longer|no|do we|why is|what is|is this|is it) (\S+ ){0,3}(needed|necessary|need|required)\b`),
		query: newPhrase(`^\W*(\w+: )?(what|whats|when|where|which|how (does|do|did|is|can|often|come)|why (is|are|does|do|did|was)|` +
			`does this mean|just wondering|just curious|out of curiosity|i dont understand|not sure (why|what))\b`),
		typo: newPhrase(`\b(typos?|spelling|misspel\w+|grammar)\b|(^|\W)s/\S+/`),
		courtesy: newPhrase(`^\W*(thanks|thank you|thx|nice|neat|cool|great|awesome|lol|haha|wow|good (catch|point|idea)|` +
			`agreed|ok|okay|yes|yeah|yep|sure|indeed|sorry|oops|ugh|looks good|love)\b`),
		report: newPhrase(`^\W*((ut|t|re|concept )?ack|lgtm|done|fixed|addressed|resolved|updated|ping|will (do|fix)|` +
			`(a )?note (to|for) (the )?(reviewers?|self|myself))\b( in\b| now\b| by\b| [0-9a-f]{7}|\W*$|\s*[.,:!])`),
		aside: newPhrase(`^\W*(n\.?b\b|fyi|for (the record|reference|context)|(i )?(tested|verified|checked|confirmed|reviewed)\b|` +
			`(this|that|it|i think (this|that|it))( is|s| looks| seems) (fine|ok|okay|good|correct)\b|(am i right|do i understand|if i understand correctly, this))`),
		echo: newPhrase(`^(\W*(and|also|as|above|again|below|ditto|here|likewise|nit|one|same|see|this|too|well)\b)+\W*$`),
		convention: newPhrase(`\bwe (usually|generally|normally|typically|always|never|prefer|tend to|try to|dont use|do not use)\b|` +
			`\b(conventions?|consisten(t|cy|tly)|inconsistent|style guide|coding style|idiom|idiomatic|best practice|good practice|` +
			`guidelines?|in general|as a rule|everywhere|throughout|elsewhere)\b`),
		callsFor: newPhrase(`\b(use|using|add|adding|miss(ing|es)|make|mark|marked|call|wrap|prefer|needs?|about|why not|better to|` +
			`(should|could|can|must|shouldnt|would|to) (\w+ )?be|(should|could) we|replaced? (\w+ )?(by|with)|depend on|isnt)\b`),
		instead: newPhrase(`\b(instead|rather than|replaces?|in place of)\b`),
	}
})
