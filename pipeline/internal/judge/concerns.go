package judge

// A concern is something that reviewers ask for in any project, in many wordings.
type concern struct {
	// text says it as a rule. opposite, if set, is the rule of those who object to it.
	text, opposite string
	// strength is low for a broad concern. Threads must then have more in common.
	strength float64
	// anywhere is set when the language of the file does not matter.
	anywhere bool
	// codeOnly is set when the words mean something else on a comment or a document.
	codeOnly bool
	// layout is set when it is about white space, and naming when it is about names.
	layout, naming bool
	// wording matches the opening of a comment, in lower case. Each match holds one
	// of the clues, which spare most comments the regular expression.
	clues, wording string
	// patterns are what code that draws the concern commonly looks like.
	patterns []string
}

const narrow, usual, broad = 1, 0.8, 0.55

// statement is the start of one. Other lines may be aligned with something above them.
const statement = `(return\b|if\b|for\b|[\w*>.\[\]-][\w*>.\[\] -]* :?= )`

// A fix alone can show these two.
const (
	indent   = "Indent as the surrounding code does."
	fullStop = "End sentences with a full stop."
)

var concerns = []concern{
	// Layout.
	{text: "Leave no white space at the end of a line.", layout: true, strength: narrow, anywhere: true,
		clues: "space tab blank", wording: `trailing (white ?)?(space|tab|blank)|(extra|stray) white ?space|white ?space (at the end|(in|on) (an? |the )?(blank|empty))`,
		patterns: []string{`[ \t]+$`}},
	{text: indent, layout: true, strength: narrow,
		clues: "indent tabs", wording: `\bindent|\btabs\b.*\bspaces\b|\bspaces\b.*\btabs\b`,
		patterns: []string{`^ *\t`, `^ +\S`, `^( {4})* {1,3}` + statement, `^( {2})* ` + statement}},
	{text: "End every file with a newline.", strength: narrow, anywhere: true,
		clues: "line", wording: `(new ?line|line ?break).{0,25}\b(end|eof)\b|(ending|final|trailing) new ?line`},
	{text: "Set blocks apart with a blank line.", opposite: "Add no stray blank lines.", strength: broad, anywhere: true,
		clues: "line", wording: `(blank|empty) lines?\b|\bnew ?lines?\b`},
	{text: "Wrap long lines.", strength: usual,
		clues: "long wrap length", wording: `lines? (is |are )?(too|very|quite) long|long lines?|line length|wrap (this|the|these) lines?`,
		patterns: []string{`^.{121,}`}},
	{text: "Put braces around the body of a branch or a loop.", opposite: "Leave out needless braces.", strength: usual, codeOnly: true,
		clues: "brace bracket", wording: `\b(braces|curly brackets)\b`},
	{text: "Add parentheses where precedence is not obvious.", opposite: "Leave out needless parentheses.", strength: broad, codeOnly: true,
		clues: "paren", wording: `\bparen(s|thes)`},
	{text: fullStop, opposite: "Put no full stop after what is not a sentence.", strength: broad,
		clues: "period stop", wording: `\bperiods?\b|full stop`},
	{text: "Use the same kind of quotes as the rest of the code.", strength: usual,
		clues: "quot", wording: `(use|prefer|be|to|with) (single|double)[ -]quot|(single|double)[ -]quot\w+ (for|instead|here|please|everywhere)`},
	{text: "Keep lists in alphabetical order.", strength: usual, anywhere: true,
		clues: "alphabet sorted", wording: `alphabetical|keep.{0,20}\bsorted\b`},
	// Names.
	{text: "Write names in snake_case.", naming: true, strength: narrow,
		clues: "snake", wording: `snake[ _-]?case`,
		patterns: []string{`\b[a-z]+[A-Z]\w*\(`, `^[^"]*\b[a-z]{2,}[A-Z][a-z]{2}`}},
	{text: "Mind where camelCase belongs in names.", naming: true, strength: narrow,
		clues: "camel pascal", wording: `(camel|pascal)[ _-]?case`,
		patterns: []string{`\b[a-z]+_[a-z]\w*\b`}},
	{text: "Follow the project's use of capitals.", strength: broad,
		clues: "upper lower caps capitali", wording: `(upper|lower)[ -]?case|all[ -]caps|capitali[sz]`},
	{text: "Use a plural name for several things, and only then.", naming: true, strength: usual, codeOnly: true,
		clues: "plural", wording: `\bplural`},
	{text: "Choose names that say what a thing is.", naming: true, strength: broad, codeOnly: true,
		clues: "nam", wording: `(descriptive|meaningful|better|clearer|different|confusing|misleading) (\w+ )?names?\b|\brenam|\bnaming\b|\bname (is (\w+ )?(confusing|misleading|unclear|odd|weird)|seems|this|it)\b`},
	{text: "Name a value, or make it a setting, in place of hard-coding it.", strength: usual, codeOnly: true,
		clues: "magic hard const", wording: `magic (numbers|value|constant|string)|hard[ -]?cod|named constant|(use|introduce|make (this|it)|into|to|be|as) an? const(ant)?\b([^ -]|$| for| instead| here)`},
	// Leftovers.
	{text: "Remove what is unused.", strength: usual, codeOnly: true,
		clues: "used dead", wording: `\bunused\b|(not|never|no longer) (being )?used\b|dead code`},
	{text: "Delete code in place of commenting it out.", strength: narrow,
		clues: "commented", wording: `commented[ -](out|code)`,
		patterns: []string{`^\s*(//|#).*[;{}]\s*$`}},
	{text: "Remove what was only there for debugging.", strength: usual, codeOnly: true,
		clues: "debug", wording: `debug(ging)? (code|print|output|statement|leftover)|left ?over.{0,20}debug`},
	{text: "Update the comments and docs that a change makes untrue.", strength: broad,
		clues: "date updat stale still", wording: `(comment|doc\w*).{0,40}(outdated|out of date|updat|stale|still (mentions|refers))|updat\w+ (\w+ ){0,2}(comment|doc)`},
	// What is missing.
	{text: "Explain in a comment what the code does not make obvious.", strength: broad,
		clues: "comment", wording: `(add|needs?|deserves?|worth|have|missing|some) (\S+ ){0,2}comment\b`},
	{text: "Give functions and types a doc comment.", strength: usual,
		clues: "doc", wording: `(add|needs?|missing|have) (\S+ ){0,2}(docstring|javadoc|godoc|jsdoc|doc comment)`},
	{text: "Document new behaviour for its users.", strength: broad,
		clues: "doc", wording: `(add|needs?|missing|mention) (\S+ ){0,4}(docs|documentation)\b|(be|should|please|to) document`},
	{text: "Add a test for new behaviour.", strength: broad,
		clues: "test", wording: `(add|needs?|write|missing|should be) (\S+ ){0,2}tests?\b|no tests?\b|test coverage|untested`},
	{text: "Annotate types.", strength: usual, codeOnly: true,
		clues: "type typing", wording: `type (hint|annotation)|(add|missing|specify) (\w+ ){0,2}(return )?typ(es?|ing)\b`},
	{text: "Note the change in the changelog.", strength: usual, anywhere: true,
		clues: "changelog release", wording: `(add|needs?|missing|mention).{0,30}(changelog|release note)`},
	{text: "Make text that users see translatable.", strength: broad, codeOnly: true,
		clues: "transl i18n locali", wording: `\btranslat|\bi18n\b|\blocali[sz]`},
	{text: "Pin the versions of dependencies.", strength: usual, anywhere: true,
		clues: "pin", wording: `\bpin(ned|ning)?\b.{0,30}(version|dependenc|sha|commit|to\b)`},
	// Errors and logs.
	{text: "Check the result of a call that can fail.", strength: usual, codeOnly: true,
		clues: "return error result", wording: `check\w* (\w+ ){0,2}(return value|result|error)|return value.{0,30}(check|ignor)|(ignor|swallow|handl)\w+ (\w+ ){0,2}error`},
	{text: "Wrap an error with its context.", strength: usual, codeOnly: true,
		clues: "wrap", wording: `wrap\w* (\w+ ){0,2}(err|exception)`},
	{text: "Write error messages that say what went wrong.", strength: broad, codeOnly: true,
		clues: "message", wording: `(error|exception) message`},
	{text: "Return an error in place of crashing.", strength: broad, codeOnly: true,
		clues: "panic unwrap crash", wording: `(not|nt|never|avoid|instead of|rather than|no|without|remove|will|would|could|can) (\S+ ){0,3}\W?(panic|unwrap\b)|unwrap\(`},
	{text: "Log through the logger, at the right level.", strength: broad, codeOnly: true,
		clues: "log", wording: `log(ging)? level|use (the |a )?log|\b(debug|info|warn|warning|error) (log|level)|log\.(debug|info|warn|error)`},
	// Safety.
	{text: "Keep side effects out of code that may not run.", strength: usual, codeOnly: true,
		clues: "side", wording: `side[ -]effects?`},
	{text: "Handle a value that can be null.", opposite: "Leave out checks for a null that cannot occur.", strength: broad, codeOnly: true,
		clues: "null nil none undefined", wording: `(null|nil|none|undefined)\W{1,2}check|check\w* (\w+ ){0,3}\W?(null|nil|none|undefined)\b|(can|could|may|might) be \W?(null|nil|none|undefined)\b`},
	{text: "Clear sensitive data once it has been used.", opposite: "Do not clear data that is not sensitive.", strength: usual, codeOnly: true,
		clues: "wip zero eras clear", wording: `\b(wip(e|ed|ing)|zeroi[sz]\w*|zero(ed)? out|eras(e|ed|ing)|be cleared|clear out|(should|could|to|we|also|maybe|must|please) clear)\b`},
	{text: "Keep secrets out of logs and messages.", strength: usual, codeOnly: true,
		clues: "log leak expos", wording: `(log\w*|leak\w*|expos\w+) (\S+ ){0,3}(sensitive|secret|password|credential|token)`},
	{text: "Validate and escape what comes from outside.", strength: broad, codeOnly: true,
		clues: "sanitiz sanitis escap injection validat", wording: `\b(un)?saniti[sz]|\b(be|to|not|please|should|we|nt|and|proper|without) escap(e|ed|ing)\b|unescaped|(sql|command|shell|code|script|html) injection|validate (the |user )?input`},
	{text: "Guard arithmetic against overflow.", strength: broad, codeOnly: true,
		clues: "flow", wording: `\b(over|under)flow`},
	{text: "Read nothing before it is initialised.", strength: broad, codeOnly: true,
		clues: "initiali", wording: `uninitiali|without initiali|not initiali`},
	{text: "Release what was acquired, on every path.", strength: broad, codeOnly: true,
		clues: "leak closed", wording: `(memory|resource|goroutine|connection|descriptor|handle|fd|a) leak|leak(s|ing)? (\w+ ){0,2}(memory|resource|goroutine|connection|descriptor|handle|file)|(is|be|get|gets) leaked|(never|not|be) closed`},
	{text: "Guard state that threads share.", strength: broad, codeOnly: true,
		clues: "rac thread mutex lock", wording: `\b(data race|race condition|racy|thread[ -]safe|mutex|deadlock|(hold|holding|take|under) (a|the) lock)`},
	{text: "Keep existing callers working.", strength: broad,
		clues: "break backward", wording: `breaking change|backwards?[ -]compat`},
	{text: "Cast explicitly, and to the right type.", opposite: "Leave out needless casts.", strength: broad, codeOnly: true,
		clues: "cast", wording: `\bcast(s|ing)?\b`},
	// Shape and cost.
	{text: "Return early in place of nesting.", strength: usual, codeOnly: true,
		clues: "early guard nest", wording: `early[ -](return|exit)|(return|exit) early|guard clause|(reduce|avoid|less) (the |this )?nest`},
	{text: "Move a block with a purpose of its own into a function.", strength: usual, codeOnly: true,
		clues: "func method helper", wording: `(extract|split|mov|refactor|pull|put|factor)\w* (\S+ ){0,6}(in|into|to) (a|an|its own|their own) (\w+ )?(func|method|helper)`},
	{text: "Reuse what the project has in place of writing it again.", strength: broad, codeOnly: true,
		clues: "duplicat reus re-us already", wording: `duplicat(ed|e|es|ion of) (\w+ )?(code|logic)|code duplication|(avoid|reduce) (the )?duplicat|\bre-?use (the |an |our )?(existing|code|logic|helper|func|method|it|this|that|\x60)|already (have|has) (a|an)\b`},
	{text: "Keep private what callers do not need.", strength: broad, codeOnly: true,
		clues: "private export public expos", wording: `(be|make \S+) (a )?(private|unexported|non-exported)|(need|needs|have) to be (public|exported|exposed)|not (be )?(part of the )?public`},
	{text: "Declare variables at the start of a block.", strength: usual, codeOnly: true,
		clues: "declar", wording: `mix\w* declarations|declar.{0,30}(top|start|beginning) of`},
	{text: "Declare things in the narrowest scope.", strength: usual, codeOnly: true,
		clues: "scope", wording: `(narrow|reduce|limit|small)\w* (\w+ ){0,2}scope`},
	{text: "Do not use what is deprecated.", strength: broad, codeOnly: true,
		clues: "deprecated", wording: `\b(is|are|been) deprecated`},
	{text: "Avoid needless copies and allocations.", strength: broad, codeOnly: true,
		clues: "alloc clon cop", wording: `(avoid|unnecessary|extra|without|save)\w* (\S+ ){0,3}\W?(alloc|clon|cop(y|ies))`},
	{text: "Work a value out once, and not on every call.", strength: broad, codeOnly: true,
		clues: "memoi cache every each loop", wording: `memoi[sz]|\bcache (this|it|the)\b|(on|for) (every|each) (call|render|request|iteration|access)|outside (of )?the loop`},
}
