package outcome

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"precedent/internal/scrub"
)

// stance is what one reply says. Which parts matter depends on who wrote it.
type stance struct {
	acts     bool // the change was made, or is promised
	agrees   bool
	declines bool
	hedges   bool // a "but" or a question follows the agreement
	reverts  bool
	defers   bool // the work is left to another pull request
	objects  bool // it gives a reason against, and does not refuse outright
	assents  bool // it opens with a yes
	offers   bool // it is willing to make a change

	confirms bool // the point has been dealt with
	retracts bool
	concedes bool
	// persuaded is a concession that only an argument can have won.
	persuaded bool
	insists   bool
}

// Phrases are matched as whole words against one clause, in lower case and
// without apostrophes. A leading ^ holds a phrase to the start of its clause,
// and a trailing $ to its end. Choices within a phrase are written (a|b).
const (
	changed = `(fixed|done|addressed|updated|changed|removed|added|renamed|moved|applied|corrected|reworded|reworked|rewritten|` +
		`rewrote|replaced|dropped|deleted|implemented|resolved|refactored|simplified|switched|adjusted|amended|clarified|` +
		`documented|extracted|incorporated|adopted|taken|pushed|reverted|rephrased|improved|squashed|included|inlined|` +
		`solved|merged|swapped|wrapped|expanded|reordered|split|converted|combined|restored|mentioned|tweaked|edited|took)`
	change = `(fix|do|address|update|change|remove|add|rename|move|apply|correct|reword|rework|replace|drop|delete|` +
		`implement|refactor|simplify|switch|adjust|clarify|document|revert|push|improve)`
	changing = `(fixing|addressing|updating|changing|removing|adding|renaming|moving|dropping|reverting)`
	thatIs   = `(its|thats|it is|that is|this is|these are|they are|theyre|it was|that was|this was)`
)

var (
	acting = []string{
		`^` + changed, `^(now|all|both|just) ` + changed, `^` + changing + ` (it|this|that|them|now)`, `^` + changing + `$`,
		`(i|ive|i have|weve|we have) ` + changed, `(i|ive|i have) (now|just|also) ` + changed,
		`(should be|has been|have been|is now|are now|its now) (fixed|addressed|resolved|updated|corrected)`,
		`^` + thatIs + ` (fixed|addressed|resolved)`, `(fixed|addressed|done|resolved) now$`,
		`^will ` + change, `(ill|i will|let me) ` + change, `^gone$`,
		`(has|have) (been|now been) ` + changed, `as suggested`, `in the (next|latest|last) (push|commit)`, `(ive|i have) made`, `^(made|did) (it|this|that|so)`,
		`(took|used|applied|taken|committed|went with) (your|the) (suggestion|patch|wording)`, `suggestion (applied|committed|taken)`,
	}
	agreeing = []string{
		`(good|nice|great|excellent) (catch|point|idea|call|find|spot|suggestion)`, `well spotted`, `^(agreed|agree|ack)`, `i agree`,
		`(youre|you are) (right|correct)`, `^(makes sense|sounds good|sgtm|sure thing|absolutely|oops|whoops|indeed)$`,
		`(that|this) makes sense`, `(thanks|thank you) for (catching|spotting)`, `^(sure|thumbsup)$`,
	}
	declining = []string{
		`wontfix`, `(wont|will not|not going to) (fix|change|do)`, `false (positive|alarm)`, `by design`, `on purpose`,
		`(as|is|its|thats|was|are|theyre) (intended|intentional|deliberate)$`, `^(intended|intentional|deliberate)$`,
		thatIs + ` (intentional|deliberate)`, `(fine|ok|okay|good) (as is|as it is)`,
		`(not|isnt) (a|an|a real|really a|really an) (bug|issue|problem|concern)`,
		`(not|isnt|arent) (needed|necessary|required|applicable|relevant) here`,
		`^(not|no) (needed|necessary|need|applicable|relevant|worth|change needed|changes needed)`,
		`(doesnt|does not) apply`, `(i|we) disagree`, `^disagree`, `(dont|do not) agree`,
		`(will|lets|rather|prefer to|going to) (just keep|just leave|keep|leave) (it|this|that|them)`, `(not|isnt|isnt really) worth (it|the)`,
		`(against|contradicts|violates) (our|the|team) (team|practice|practices|style|convention|conventions|policy|guidelines|standard|standards)`,
		`(our|team|house|project) (practice|convention|policy|style) is`, thatIs + ` (our|team|house) (practice|convention|policy|style)`,
		`^(dismissed|dismiss|dismissing|rejected|declined|nack|thumbsdown)`,
	}
	// These decline at the start of a reply. Further in, they are often about something else.
	demurring = []string{
		`intentionally`, `deliberately`, thatIs + ` (expected|fine|ok|okay|safe|harmless)$`, thatIs + ` (fine|ok|okay|safe) here`,
		thatIs + ` not (needed|necessary|applicable|relevant|worth)`,
		`(dont|do not) think (thats|its|this is|that is|it is) (necessary|needed|worth|a problem|an issue|right|correct|true|better)`,
		`(dont|do not) think we (need|should|want)`, `(rather|prefer|prefer to|going to|want to|like to) (not|keep|leave)`,
		`(ill|i will|lets|we will|id) (keep|leave)`, `^(keeping|leaving) (it|this|as)`, `(i|we) prefer the (current|existing|original)`,
		`we (dont|do not|never) (do|use|want)`, `(cant|cannot|can never) happen`, `already (handled|checked|validated|covered|escaped)`,
	}
	deferrals = []string{
		`(out of|outside|outside of|beyond) (scope|the scope)`, `not (this|in this|for this|part of this|related to this) (pr|mr|pull request|change|patch)`,
		`(in|for|to|as) (a|another|some) (followup|separate pr|separate mr|separate pull request|separate change|later pr|future pr|different pr|new pr)`,
		`(in|for) another (pr|mr|pull request|day|time)`, `(leave|leaving|save) (it|this|that) for later`, `unrelated to this (pr|mr|change)`,
	}
	// These argue against a point. They dismiss it only if the raiser gives in, or the code stays.
	objecting = []string{
		`^(no|nope|nah|not really|not quite|not possible|not necessarily)`, `^because`, `unfortunately`, `already`, `on the contrary`,
		`(dont|do not) (think|believe|see|understand why|like|want|need|feel)`, `(i|we) tried`, `not (sure|convinced) (how|why|if|that|it|this|whether)`, `not convinced`,
		`(doesnt|does not|wont|will not|wouldnt|would not|cant|cannot|didnt) (work|matter|help|hurt|compile|be|do|use|make)`,
		`(it|that|this) (would|will) (break|fail|require|mean|be slower|be wrong|be worse|add|cost|lose|need)`,
		`(the|my|our) (reason|idea|point|intent|intention|goal|thinking|rationale) (is|was|here|for|to|why|being)`, `^(otherwise|to avoid|to keep|to make|so that)`,
		thatIs + ` (needed|necessary|required|fine|ok|okay|correct|safe|intended|reasonable|consistent|the same as|copied from|not|only|just)`,
		`^(it|this|that) (isnt|doesnt|cant|wont)`, `(we|i) (need|want) (it|this|that|to keep)`, `(i|id|we) (prefer|rather)`, `(i|we) (left|kept)`,
	}
	assenting = []string{
		`^(ok|okay|yes|yep|yup|yeah|right|true|sure|thanks|thank you|thx|nice|neat|cool|awesome|oops|whoops|ugh|fair enough|indeed|sorry)`,
	}
	offering = []string{
		`(i|we) (can|could) ` + change, `happy to`, `(ill|i will) (try|see|take|have|make|look)`, `(i|ive) (forgot|missed|overlooked)`, `accidentally`,
		`(i like|i love) (it|that|this|your)`, `(much|is|thats|seems|looks) (better|nicer|clearer|simpler|cleaner)`, `my (bad|mistake)`, `left over`, `leftover`,
	}
	persuading = []string{
		`i see`, `got it`, `gotcha`, `makes sense`, `(good|fair) (point|enough)`, `(youre|you are) right`, `i (missed|understand|didnt know|didnt realize)`,
		`of course`, `thanks for (explaining|clarifying|the explanation|the clarification)`, `fine with me`, `convinced`,
	}
	reverting  = []string{`^reverted (it|this|that|back|again)`, `had to revert`, `(i|ive) reverted (it|this|that)`, `changed (it|this) back`}
	confirming = []string{
		`^(fixed|done|addressed)`, `(has been|was|is|looks|seems) (fixed|addressed)`, `(thanks|thank you) for (fixing|addressing|the fix)`,
	}
	retracting = []string{
		`never mind`, `nevermind`, `nvm`, `my (bad|mistake)`, `i (misread|misunderstood|was wrong|was confused|retract|withdraw)`,
		`(ignore|disregard) (this|that|me|my)`, `^(disregard|scratch that)`, `i take (it|that) back`, `stand corrected`, `false alarm`,
		`(fine|ok|okay|good) (as is|as it is)`, `(lets|fine to|ok to) (keep|leave)`,
	}
	conceding = []string{
		`^(ok|okay|fine|fair|right|true|agreed|agree|understood|gotcha|thanks|thx|thumbsup|sure|ack|indeed|yes|yeah)`, `i see`, `got it`,
		`makes sense`, `(good|fair) (point|enough)`, `sounds good`, `(youre|you are) right`, `i agree`,
	}
	insisting = []string{
		`(not|isnt|wasnt|hasnt been|not been|not yet|dont see it) (fixed|addressed|done|resolved)`, `i disagree`, `i still (think|see|believe)`,
		`still (there|wrong|broken|missing|fails|failing|present|needs|happens|an issue|a problem)`,
	}
	// Before a phrase in its clause, these turn it round or make it a guess.
	doubting = []string{
		"not", "no", "never", "dont", "doesnt", "didnt", "isnt", "wasnt", "havent", "hasnt", "cant", "cannot", "wouldnt", "nothing",
		"if", "unless", "whether", "maybe", "perhaps", "might", "once", "when", "before", "thought", "wish",
	}
	// These put a promise off, perhaps until after this pull request.
	deferring = []string{"later", "followup", "separate", "separately", "another", "future", "someday"}
)

// phrase is a run of words, each of which may be one of several.
type phrase struct {
	atStart, atEnd bool
	choices        [][]string
}

type vocabulary struct {
	acts, agrees, declines, demurs, reverts, confirms, retracts, concedes, insists []phrase
	defers, objects, assents, offers, persuades                                    []phrase
	noise, breaks                                                                  *regexp.Regexp
}

var words = sync.OnceValue(func() vocabulary {
	return vocabulary{
		acts: compile(acting), agrees: compile(agreeing), declines: compile(declining), demurs: compile(demurring),
		reverts: compile(reverting), defers: compile(deferrals), objects: compile(objecting), assents: compile(assenting),
		offers: compile(offering), persuades: compile(persuading),
		confirms: compile(confirming), retracts: compile(retracting), concedes: compile(conceding), insists: compile(insisting),
		// Code, struck-out and quoted text, links and mentions are not the writer's verdict.
		noise:  regexp.MustCompile("(?s)```.*?(```|$)|~~.*?~~|`[^`\n]*`|\"[^\"\n]*\"|https?://[^\\s)]+|@[\\w-]+"),
		breaks: regexp.MustCompile(`[.!?;:]+(\s|$)|[,()\n—–]| -+ | (but|so|because|since|though|although|however) `),
	}
})

func compile(patterns []string) []phrase {
	part := regexp.MustCompile(`\([^)]*\)|[a-z]+`)
	phrases := make([]phrase, len(patterns))
	for i, pattern := range patterns {
		phrases[i] = phrase{atStart: pattern[0] == '^', atEnd: strings.HasSuffix(pattern, "$")}
		for _, choice := range part.FindAllString(pattern, -1) {
			phrases[i].choices = append(phrases[i].choices, strings.Split(strings.Trim(choice, "()"), "|"))
		}
	}
	return phrases
}

const (
	// maxReadBytes is as far into a reply as a verdict is looked for.
	maxReadBytes = 2000
	// openingBytes is the start of a reply, where people say where they stand.
	openingBytes = 100
)

var spellings = strings.NewReplacer("'", "", "’", "", "follow-up", "followup", "follow up", "followup",
	"👍", " thumbsup ", ":+1:", " thumbsup ", "👎", " thumbsdown ", ":-1:", " thumbsdown ")

func read(body scrub.Text) (s stance) {
	v := words()
	text := strings.ToLower(ownWords(body).Truncate(maxReadBytes).String())
	text = spellings.Replace(v.noise.ReplaceAllStringFunc(text, blank))
	s.hedges = strings.Contains(text, "?")
	start := 0
	for _, end := range append(v.breaks.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		clause, mark, opening := text[start:end[0]], text[end[0]:end[1]], start < openingBytes
		first := strings.TrimSpace(text[:start]) == ""
		s.objects = s.objects || opening && mark == " because "
		start = end[1]
		s.hedges = s.hedges || slices.Contains([]string{" but ", " though ", " although ", " however "}, mark)
		if !strings.Contains(mark, "?") {
			s.hear(v, clauseWords(clause), opening, first)
		}
	}
	return s
}

// blank leaves a word where there was code, so that what follows it does not open the clause.
func blank(noise string) string {
	if noise[0] == '@' || noise[0] == '~' || strings.HasPrefix(noise, "```") {
		return " "
	}
	return " x "
}

func clauseWords(clause string) []string {
	all := strings.FieldsFunc(clause, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
	for len(all) > 1 && isFiller(all[0], all[1]) {
		all = all[1:]
	}
	return all
}

// isFiller reports whether a clause says the same without its first word.
func isFiller(word, next string) bool {
	switch word {
	case "ah", "oh", "and", "also", "hm", "hmm", "actually", "edit":
		return true
	case "ok", "okay", "yes", "yep", "yeah", "thanks":
		return next == "done" || next == "will" || strings.HasSuffix(next, "ed")
	case "no":
		return slices.Contains([]string{"this", "it", "its", "that", "thats", "we", "i"}, next)
	}
	return false
}

func (s *stance) hear(v vocabulary, clause []string, opening, first bool) {
	if len(clause) == 0 {
		return
	}
	text := strings.Join(clause, " ") + " "
	says := func(phrases []phrase) bool {
		return slices.ContainsFunc(phrases, func(p phrase) bool { return p.in(clause, text) })
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(clause, func(word string) bool { return slices.Contains(words, word) })
	}
	if says(v.acts) && !isAdjective(clause) && !has("nothing", "mind") {
		if has("will", "ill") && has(deferring...) {
			s.hedges = true
		} else {
			s.acts = true
		}
	}
	s.agrees = s.agrees || says(v.agrees)
	s.declines = s.declines || says(v.declines) || opening && says(v.demurs)
	s.defers = s.defers || says(v.defers)
	// "That is not intentional" denies a defence of the code, and so sides with the point.
	s.objects = s.objects || opening && says(v.objects) && !has("intentional", "intended", "deliberate", "positive", "purpose")
	s.assents = s.assents || first && says(v.assents)
	s.offers = s.offers || says(v.offers)
	s.persuaded = s.persuaded || opening && says(v.persuades)
	s.reverts = s.reverts || says(v.reverts)
	s.confirms = s.confirms || says(v.confirms) && !isAdjective(clause)
	s.retracts = s.retracts || opening && says(v.retracts)
	s.concedes = s.concedes || opening && says(v.concedes)
	s.insists = s.insists || says(v.insists)
}

// isAdjective tells "fixed buffers are faster" from "fixed the buffers".
func isAdjective(clause []string) bool {
	if len(clause) < 3 || !strings.HasSuffix(clause[0], "ed") {
		return false
	}
	for _, word := range clause[1:min(len(clause), 4)] {
		switch word {
		case "is", "are", "can", "would", "cannot", "dont", "doesnt", "isnt", "arent":
			return true
		case "it", "this", "that", "the", "a", "an", "as", "in", "to", "and":
			return false
		}
	}
	return false
}

// in reports whether the clause says the phrase and means it. text is the
// clause's words, each followed by a space.
func (p phrase) in(clause []string, text string) bool {
	for _, word := range clause {
		if p.opens(text, p.choices) {
			return true
		}
		if p.atStart || slices.Contains(doubting, word) {
			break
		}
		text = text[len(word)+1:]
	}
	return false
}

func (p phrase) opens(text string, choices [][]string) bool {
	if len(choices) == 0 {
		return !p.atEnd || text == ""
	}
	for _, choice := range choices[0] {
		if len(text) > len(choice) && text[len(choice)] == ' ' && text[:len(choice)] == choice && p.opens(text[len(choice)+1:], choices[1:]) {
			return true
		}
	}
	return false
}
