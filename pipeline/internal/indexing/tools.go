package indexing

import (
	"context"
	"encoding/json"
	"path"
	"strings"
	"time"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/prompt"
	"precedent/pipeline/internal/search"
	"precedent/store"
)

// MaxQueryBytes is the limit of a search's query, and of a tool's arguments.
const MaxQueryBytes = 64 << 10

// Related returns the definitions and callers that bear on a change, within
// maxTokens. They are only advice, so a failure is logged and the review goes on.
// current names the files whose changed definitions the caller has from the change itself.
func (ix *Index) Related(ctx context.Context, repo store.Repo, files []diff.File, maxTokens int, current ...string) (excerpts []prompt.Excerpt) {
	_, err := ix.Read(ctx, repo, false, func(index *codeindex.Reader) (err error) {
		excerpts, err = search.Around(ctx, index, files, current, maxTokens)
		return err
	})
	if err != nil {
		ix.log.Warn("reviewing without related code", "repo", repo.Name, "code", fault.From(err).Code)
	}
	return excerpts
}

// The bounds of one look-up by the model.
const (
	toolResults   = 6
	toolTokens    = 1200
	toolSymbols   = 12
	toolSites     = 40
	toolFileLines = 150
	toolTimeout   = 10 * time.Second
)

// toolArguments are those of every tool; each reads its own.
type toolArguments struct {
	Query   string `json:"query"`
	Name    string `json:"name"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
}

type toolFunc func(context.Context, *codeindex.Reader, toolArguments) ([]scrub.Text, error)

// Tools lets the review model look things up. The tools read the repo's
// index and nothing else: no file system, no provider and no never-send file.
func (ix *Index) Tools(repo store.Repo) []model.Tool {
	text := func(description string) map[string]any {
		return map[string]any{"type": "string", "description": description}
	}
	number := map[string]any{"type": "integer"}
	name := map[string]any{"name": text("A name such as parseConfig, or Client.Start.")}
	tool := func(name, description string, fn toolFunc, properties map[string]any, required ...string) model.Tool {
		return model.Tool{
			Name: name, Description: description,
			Parameters: map[string]any{"type": "object", "properties": properties, "required": required},
			Call:       func(ctx context.Context, raw json.RawMessage) scrub.Text { return ix.callTool(ctx, repo, fn, raw) },
		}
	}
	return []model.Tool{
		tool("search_code", "Search the repository's index, which may not hold this change.", searchTool,
			map[string]any{"query": text("Words, a name, an error message or a question.")}, "query"),
		tool("find_symbol", "Find where a name is defined, and its signature.", symbolTool, name, "name"),
		tool("find_references", "List the calls and other uses of a name.", refsTool, name, "name"),
		tool("read_file", "Read up to 150 lines of a file, as it was indexed.", readTool,
			map[string]any{"path": text("From the top of the repository."), "line": number, "end_line": number}, "path"),
	}
}

func (ix *Index) callTool(ctx context.Context, repo store.Repo, fn toolFunc, raw json.RawMessage) scrub.Text {
	var args toolArguments
	if len(raw) > MaxQueryBytes || json.Unmarshal(raw, &args) != nil {
		return scrub.Const("The arguments do not fit this tool's schema.")
	}
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	var lines []scrub.Text
	_, err := ix.Read(ctx, repo, false, func(index *codeindex.Reader) (err error) {
		lines, err = fn(ctx, index, args)
		return err
	})
	switch {
	case err != nil:
		ix.log.Warn("a look-up failed", "repo", repo.Name, "code", fault.From(store.Classify(err)).Code)
		return scrub.Const("The index cannot be read just now. This says nothing about the code.")
	case len(lines) == 0:
		return scrub.Const("Nothing found.")
	}
	return scrub.Join(lines, "\n")
}

func searchTool(ctx context.Context, index *codeindex.Reader, args toolArguments) (lines []scrub.Text, err error) {
	answer, err := search.Run(ctx, index, search.Request{Query: args.Query, Mode: search.Hybrid, Limit: toolResults, Budget: toolTokens})
	for _, r := range answer.Results {
		lines = append(lines, scrub.Sprintf("%s:%d-%d (%s)\n%s\n", r.Path, r.Line, r.EndLine, r.Reason, r.Snippet))
	}
	return lines, err
}

func symbolTool(ctx context.Context, index *codeindex.Reader, args toolArguments) (lines []scrub.Text, err error) {
	answer, err := search.FindDefinitions(ctx, index, args.Name, 0, false, toolSymbols)
	for _, d := range answer.Symbols {
		lines = append(lines, scrub.Sprintf("%s:%d-%d %s %s: %s", d.Path, d.Line, d.EndLine, d.Kind, d.QualifiedName, d.Signature))
	}
	if answer.More {
		lines = append(lines, scrub.Const("There are more."))
	}
	return lines, err
}

func refsTool(ctx context.Context, index *codeindex.Reader, args toolArguments) (lines []scrub.Text, err error) {
	answer, err := search.FindReferences(ctx, index, args.Name, true, toolSites)
	for _, s := range answer.Sites {
		lines = append(lines, scrub.Sprintf("%s:%d %s, %s: %s", s.Path, s.Line, s.Kind, s.Confidence, s.Code))
	}
	if answer.More {
		lines = append(lines, scrub.Const("There are more."))
	}
	if unparsed := answer.Coverage.Unparsed; len(unparsed) > 0 {
		lines = append(lines, scrub.Sprintf("References in %s files are not known; use search_code.", strings.Join(unparsed, ", ")))
	}
	return lines, err
}

func readTool(ctx context.Context, index *codeindex.Reader, args toolArguments) (lines []scrub.Text, err error) {
	const anyFileEnds = 1 << 30
	first := min(max(args.Line, 1), anyFileEnds)
	want := search.Lines{Line: first, EndLine: first + toolFileLines - 1}
	if args.EndLine >= first {
		want.EndLine = min(want.EndLine, args.EndLine)
	}
	read, total, ok, err := search.ReadLines(ctx, index, strings.TrimPrefix(path.Clean(args.Path), "/"), want)
	if !ok {
		return []scrub.Text{scrub.Const("The index has no such file.")}, err
	}
	for i, line := range read {
		lines = append(lines, scrub.Sprintf("%d: %s", first+i, line))
	}
	return append(lines, scrub.Sprintf("(The file has %d lines.)", total)), nil
}
