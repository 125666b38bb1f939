package finding

// SeverityWords reads what people, analysers and models call a severity, in lower case.
var SeverityWords = map[string]Severity{
	"info": Info, "information": Info, "informational": Info, "hint": Info, "nit": Info, "nitpick": Info, "trivial": Info, "none": Info,
	"low": Low, "note": Low, "notice": Low, "minor": Low, "suggestion": Low, "style": Low, "p3": Low,
	"medium": Medium, "moderate": Medium, "warning": Medium, "warn": Medium, "p2": Medium,
	"high": High, "error": High, "major": High, "severe": High, "important": High, "p1": High,
	"critical": Critical, "blocker": Critical, "blocking": Critical, "fatal": Critical, "p0": Critical,
}
