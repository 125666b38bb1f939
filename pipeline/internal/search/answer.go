package search

import (
	"time"

	"precedent/internal/scrub"
)

// Answer is one page of a search.
type Answer struct {
	Query      string   `json:"query"`
	Intent     string   `json:"intent"`
	Mode       Mode     `json:"mode"`
	Index      State    `json:"index"`
	Confidence string   `json:"confidence"`
	Budget     int      `json:"budget"`
	Results    []Result `json:"results"`
	// Reads are what the page's snippets leave out.
	Reads []Read `json:"recommended_reads"`
	// Suggestions are shell commands to try when confidence is low.
	Suggestions []string `json:"suggestions"`
	// Page is nil when the first page is the only one.
	Page *Page `json:"page,omitempty"`
	// Notes say what the search had to do without.
	Notes []string `json:"notes"`
}

// State describes an index.
type State struct {
	Exists bool `json:"exists"`
	// Staleness is fresh, stale or, away from the working tree, unknown.
	Staleness    string     `json:"staleness"`
	ChangedFiles int        `json:"changed_files"`
	BuiltAt      *time.Time `json:"built_at"`
	Commit       string     `json:"commit"`
	Files        int        `json:"files"`
}

// Result is a run of lines that answers a search.
type Result struct {
	Path string `json:"path"`
	Lines
	Score      float64  `json:"score"`
	Reason     string   `json:"reason"`
	Retrievers []string `json:"retrievers"`
	// Symbol is the definition that the lines are, or are in.
	Symbol    *Definition `json:"symbol"`
	Generated bool        `json:"generated"`
	Test      bool        `json:"test"`
	// Outline marks a summary of the file and its folder, in place of its lines.
	Outline bool `json:"outline"`
	// Snippet is empty if it did not fit the budget. One line stands for each of Folded.
	Snippet scrub.Text `json:"snippet"`
	Folded  []Lines    `json:"folded"`
	// Tokens estimates the cost of all the lines.
	Tokens int `json:"tokens"`
}

// Lines is a run of lines, both ends included.
type Lines struct {
	Line    int `json:"line"`
	EndLine int `json:"end_line"`
}

// Read is a run of lines worth opening.
type Read struct {
	Path string `json:"path"`
	Lines
}

// Page places an answer among the results.
type Page struct {
	Offset int  `json:"offset"`
	Limit  int  `json:"limit"`
	More   bool `json:"more"`
	// NextOffset is nil on the last page.
	NextOffset *int `json:"next_offset"`
}

// Definition is a symbol.
type Definition struct {
	Name          string `json:"name"`
	QualifiedName string `json:"qualified_name"`
	Kind          string `json:"kind"`
	Path          string `json:"path"`
	Lines
	Signature string `json:"signature"`
	// Callers counts the calls that resolve to it, and References every mention of its name.
	Callers    int `json:"callers"`
	References int `json:"references"`
	// Callees counts the names that it calls.
	Callees   int  `json:"callees"`
	Generated bool `json:"generated"`
}

// Definitions is the answer to a lookup of a symbol.
type Definitions struct {
	Name    string       `json:"name"`
	Index   State        `json:"index"`
	Symbols []Definition `json:"symbols"`
	// More is set when the limit cut the list short.
	More bool `json:"more"`
}

// References is the answer to a lookup of where a name is used.
type References struct {
	Name  string `json:"name"`
	Index State  `json:"index"`
	Sites []Site `json:"sites"`
	// More is set when the limit cut the list short.
	More     bool     `json:"more"`
	Coverage Coverage `json:"coverage"`
}

// Site is one place where a name appears.
type Site struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Kind is call, definition or use.
	Kind string `json:"kind"`
	// Confidence is extracted, inferred or ambiguous.
	Confidence string `json:"confidence"`
	// Within is the qualified name of the enclosing definition.
	Within string     `json:"within"`
	Code   scrub.Text `json:"code"`
}

// Coverage says whether a list of references can be trusted to be whole.
type Coverage struct {
	// Level is full or partial.
	Level     string   `json:"level"`
	Languages []string `json:"languages"`
	// Unparsed are those of Languages in which the name occurs only as text.
	Unparsed []string `json:"unparsed"`
}
