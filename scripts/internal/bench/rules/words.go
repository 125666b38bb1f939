package main

import "strings"

var (
	verbs = strings.Fields(`append bind build cancel clear clone close compare decode dial drain emit encode fetch flush format grow
		hash join load lock merge mount open parse poll queue read render resize scan seal send sort split store sync trim wait write`)
	nouns = strings.Fields(`Account Archive Batch Block Bucket Buffer Cache Channel Chunk Cookie Cursor Digest Entry Field Frame Graph
		Handle Header Index Journal Label Layer Ledger Limit Member Module Offset Packet Page Policy Quota Record Region Route Schema
		Segment Shard Socket Stream Table`)
)

var helperWordings = []string{
	"Use `NEW` instead of `OLD`.",
	"nit: `NEW`",
	"Could this be `NEW`?",
	"We usually prefer `NEW` over `OLD` in new code.",
	"Please don't call `OLD` here, use `NEW`.",
	"I think this should be `NEW`, like everywhere else.",
	"Any reason not to use NEW rather than OLD?",
	"Same as above: replace `OLD` with `NEW`.",
	"`OLD` skips the checks. Better to use `NEW` instead.",
	"Why not `NEW`?",
	"Maybe use `NEW` for consistency with the other callers.",
	"Avoid `OLD`.",
}

var concerns = []string{
	"`NAME` is unused now.", "This is no longer used, is it?", "Dead code, please remove.",
	"Please add a test for `NAME`.", "This branch has no test coverage.", "Needs a test.",
	"Can you add a comment on why `NAME` is needed?", "This deserves a comment.", "Missing doc comment.",
	"We should check the error from `NAME`.", "Don't ignore the error here.", "Wrap the error with some context.",
	"The error message should say which NAME it was.", "Could we return an error rather than panic?",
	"`NAME` could be nil here.", "The nil check is unnecessary.", "Can this overflow on 32-bit?",
	"This looks racy: we need to hold the lock while reading `NAME`.", "`NAME` leaks if we return here.",
	"An early return would reduce the nesting.", "Let's extract this into a helper function.",
	"We already have a function for this.", "Does `NAME` need to be exported?", "Avoid the extra allocation.",
	"Move this outside of the loop.", "Please use a named constant, and no magic numbers.",
	"nit: this line is too long.", "nit: trailing whitespace", "nit: remove the blank line", "Keep these in alphabetical order.",
	"Maybe find a more descriptive name than `NAME`.", "The comment is out of date.", "Redundant parentheses.",
	"This is a breaking change for callers of `NAME`.", "`NAME` is deprecated.", "Please remove the commented-out code.",
}

var openings = []string{
	"Hmm,", "I think", "Note that", "We should remember:", "Careful:", "nit:", "As far as I can tell,", "Please make sure that",
	"This seems wrong.", "Not a blocker, but", "Consider this:", "In general",
}

var chatter = []string{
	"Thanks!", "Nice.", "LGTM", "ACK", "What does `NAME` do?", "Why is this here?", "Good catch.", "Typo: NAME", "s/NAME/the NAME/",
	"Note to reviewers: this only moved.", "Just curious, when does this happen?",
}

var agreements = []string{"Done.", "Fixed, thanks.", "Good catch, fixed.", "Agreed, will do.", "Makes sense. Updated.", "Addressed in the last push."}

var refusals = []string{"This is intentional.", "I'd rather keep it as it is.", "Won't fix.", "Not in this PR.", "I don't think that is needed."}
