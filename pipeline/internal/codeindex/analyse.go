package codeindex

import (
	"path"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/lexical"
	"precedent/pipeline/internal/symbols"
	"precedent/store"
)

// analysis is all that one file adds to a segment.
type analysis struct {
	facts   Facts
	outline store.CodeOutline
	entries []entry
}

// entry is a posting with its term, before it is sorted into a list.
type entry struct {
	term Term
	Posting
}

// analyser remembers the terms of each identifier, as stemming is slow and code repeats itself.
type analyser struct {
	words map[string][]Term
}

func (a *analyser) analyse(file store.CodeFile) analysis {
	content := file.Content.String()
	outline, traits := outlineOf(file)
	out := analysis{facts: Facts{Traits: traits, Chunks: len(outline.cuts) - 1}}
	out.outline.FileID = file.ID
	out.outline.Outline, out.outline.Refs = outline.encode()
	for n := range out.facts.Chunks {
		text := content[outline.cuts[n].offset:outline.cuts[n+1].offset]
		out.outline.ChunkHashes = append(out.outline.ChunkHashes, hashChunk(text))
		a.addText(&out, n, text)
	}
	out.addDefinitions(file.Path, outline.Definitions)
	out.addMentions(outline.References)
	out.addPath(file.Path)
	return out
}

func outlineOf(file store.CodeFile) (*Outline, Traits) {
	content := file.Content.String()
	found, traits := symbols.Extract(file.Path, content), traitsOf(file.Path, content)
	if found.Parsed {
		traits |= Parsed
	}
	cuts := cutChunks(content, found.Definitions, traits.Has(Prose))
	return &Outline{cuts: cuts, Definitions: found.Definitions, References: found.References}, traits
}

func hashChunk(text string) int64 { return int64(xxhash.Sum64String(text)) }

// Chunks returns the chunks of a file, and the text of each, as its segment has them.
func Chunks(file store.CodeFile) (chunks []store.CodeChunk, texts []scrub.Text) {
	outline, _ := outlineOf(file)
	for n := range len(outline.cuts) - 1 {
		text := file.Content.Slice(outline.cuts[n].offset, outline.cuts[n+1].offset)
		chunks, texts = append(chunks, store.CodeChunk{FileID: file.ID, Chunk: n, Hash: hashChunk(text.String())}), append(texts, text)
	}
	return chunks, texts
}

// WordTerms returns the terms under which an identifier in the text is listed.
func WordTerms(identifier string) (terms []Term) {
	parts, whole := Variants(identifier)
	for _, part := range parts {
		terms = append(terms, WordTerm(part))
	}
	if whole != "" {
		terms = append(terms, WordTerm(whole))
	}
	return terms
}

func (a *analyser) addText(out *analysis, chunk int, text string) {
	// Longer numbers are tables of data, which would swell the index.
	const maxNumber = 6
	var terms []Term
	for token := range lexical.Scan(text) {
		if token.Kind == lexical.Punct || token.Kind == lexical.Number && len(token.Text) > maxNumber {
			continue
		}
		known, ok := a.words[token.Text]
		if !ok {
			known = WordTerms(token.Text)
			a.words[token.Text] = known
		}
		terms = append(terms, known...)
	}
	length := len(terms)
	out.facts.Words += length
	if !out.facts.Traits.Has(Prose) {
		terms = appendPairs(terms, text)
	}
	slices.Sort(terms)
	for start, end := 0, 0; start < len(terms); start = end {
		for end < len(terms) && terms[end] == terms[start] {
			end++
		}
		out.add(terms[start], chunk, end-start, (length+lengthUnit-1)/lengthUnit)
	}
}

func appendPairs(terms []Term, text string) []Term {
	const maxMessage = 1000
	for literal := range Literals(text) {
		if len(literal) > maxMessage || !strings.Contains(literal, " ") {
			continue
		}
		for _, words := range Phrases(literal) {
			for i := 1; i < len(words); i++ {
				terms = append(terms, PairTerm(words[i-1], words[i]))
			}
		}
	}
	return terms
}

func (out *analysis) addDefinitions(filePath string, definitions []symbols.Definition) {
	for n, d := range definitions {
		parts, _ := Variants(d.Name)
		terms := []Term{NameTerm(d.Name)}
		for _, owner := range Scopes(filePath, d) {
			terms = append(terms, MemberTerm(owner+"."+d.Name))
		}
		for _, part := range parts {
			terms = append(terms, PartTerm(part))
		}
		slices.Sort(terms)
		for _, term := range slices.Compact(terms) {
			out.add(term, n, int(d.Kind), len(parts))
		}
	}
}

// Scopes returns the words that may stand before a definition's name: its
// owner or, with none, its folder and its file.
func Scopes(filePath string, d symbols.Definition) []string {
	if d.Owner != "" {
		return []string{d.Owner[strings.LastIndexByte(d.Owner, '.')+1:]}
	}
	scopes := []string{strings.TrimSuffix(path.Base(filePath), path.Ext(filePath))}
	if folder := path.Dir(filePath); folder != "." {
		scopes = append(scopes, path.Base(folder))
	}
	return scopes
}

func (out *analysis) addMentions(references []symbols.Reference) {
	type tally struct{ calls, all int }
	tallies := map[string]tally{}
	for _, r := range references {
		t := tallies[r.Name]
		if t.all++; r.Call {
			t.calls++
		}
		tallies[r.Name] = t
	}
	for name, t := range tallies {
		out.add(MentionTerm(name), 0, t.calls, t.all)
	}
}

func (out *analysis) addPath(filePath string) {
	folder, base := path.Split(filePath)
	base = strings.TrimSuffix(base, path.Ext(base))
	baseParts, _ := Variants(base)
	seen := map[string]bool{}
	for depth, text := range []string{base, folder} {
		for token := range lexical.Scan(text) {
			parts, whole := Variants(token.Text)
			for _, stem := range append(parts, whole) {
				if stem != "" && !seen[stem] {
					seen[stem] = true
					out.add(PathTerm(stem), 0, depth, len(baseParts))
				}
			}
		}
	}
}

func (out *analysis) add(term Term, at, x, y int) {
	out.entries = append(out.entries, entry{term, Posting{at: int32(at), x: int32(x), y: int32(y)}})
}
