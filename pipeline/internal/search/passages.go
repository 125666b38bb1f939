package search

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/lexical"
)

const (
	// passageChunks is how many chunks are read of each kind: documents, tests and other code.
	passageChunks = 16
	// minCoverage is the share of a question that a paragraph must hold to be passed on.
	minCoverage = 0.15
	// maxHomes is how many files may define a name before it points at none of them.
	maxHomes = 3
	// maxPassageNames bounds the names that are looked up for one question.
	maxPassageNames = 100
)

// passage is a paragraph of a document or of a comment that has some of the question's words.
type passage struct {
	file   int
	source source
	stems  []string
	// names are those that it writes as code, and paths what may be the names of files.
	names []name
	paths []string
}

// readPassages reads the chunks that best match the question, and passes their words
// on: a test's name to the file under test, and a paragraph to the files that it names.
// Names are resolved here and not when a file is indexed, so they follow code that moves.
func (s *searcher) readPassages(ctx context.Context) error {
	q := s.question
	spans, err := s.spansOf(ctx, q.chunksToRead())
	if err != nil {
		return err
	}
	texts, err := s.index.Lines(ctx, spans)
	if err != nil {
		return err
	}
	var passages []passage
	for i, span := range spans {
		from := q.sourceOf(span.File)
		if from == inTests {
			q.readTitles(q.tested[span.File], texts[i])
			continue
		}
		for _, text := range paragraphs(texts[i], from == inComments) {
			if stems := q.finder.find(text); q.coverage(stems) > minCoverage {
				passages = append(passages, passage{span.File, from, stems, codeNames(text), fileName().FindAllString(text, -1)})
			}
		}
	}
	return q.passOn(ctx, passages)
}

// sourceOf says what a file's text can tell about other files, or gives itself if nothing.
func (q *question) sourceOf(file int) source {
	switch f := &q.index.Files[file]; {
	case q.tested[file] >= 0:
		return inTests
	case f.Traits.Has(codeindex.Test | codeindex.Generated):
		return itself
	case !f.Traits.Has(codeindex.Prose):
		return inComments
	case slices.Contains([]string{".md", ".mdx", ".markdown", ".rst", ".adoc", ".txt", ""}, strings.ToLower(path.Ext(f.Path))):
		return inDocs
	}
	return itself
}

func (q *question) chunksToRead() (hits []hit) {
	var files [sources][]int
	for file := range q.index.Files {
		from := q.sourceOf(file)
		files[from] = append(files[from], file)
	}
	for _, from := range []source{inDocs, inComments, inTests} {
		hits = append(hits, best(func(yield func(hit) bool) {
			for _, file := range files[from] {
				for chunk, score := range q.of(file) {
					if score > 0 && !yield(hit{place: place{file, chunk}, score: float64(score)}) {
						return
					}
				}
			}
		}, passageChunks)...)
	}
	return hits
}

// testTitle matches the name of a test function, or the string that names a case, as the common frameworks write them.
var testTitle = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:\w+ )*(?:func|def|fn|fun|void|function|Task) (?:\([^)]*\) )?(\w+|` + "`[^`]+`" + `)\(` +
		`|^\s*(?:\w+\.)?(?:Run|it|test|describe|context|scenario|TEST_CASE|SECTION)[( ]["'` + "`" + `](.+)["'` + "`" + `]` +
		`|^TEST(?:_[FP])?\((.+)\)`)
})

// titleIn returns the name of the test that a line opens, or "".
func titleIn(line string) string {
	if match := testTitle().FindStringSubmatch(line); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

func (q *question) readTitles(file int, lines []scrub.Text) {
	for _, line := range lines {
		stems := q.finder.find(titleIn(line.Truncate(maxLineBytes).String()))
		q.titles[file] = max(q.titles[file], q.coverage(stems))
		for _, stem := range stems {
			q.said[stem] = append(q.said[stem], saying{file, inTests, titleUses})
		}
	}
}

// paragraphs cuts lines at blank ones and at the items of a list. Of code it keeps only the comments.
func paragraphs(lines []scrub.Text, code bool) (texts []string) {
	open, inDocstring := false, false
	for _, l := range lines {
		line := strings.TrimSpace(l.String())
		if code {
			quotes := strings.Count(line, `"""`)
			if quotes == 0 && !inDocstring && !isComment(line) {
				line = ""
			}
			inDocstring = inDocstring != (quotes%2 == 1)
			line = strings.TrimLeft(line, `/*#;" `)
		}
		switch {
		case line == "":
		case open && !strings.HasPrefix(line, "- ") && !strings.HasPrefix(line, "* ") && line[0] != '|':
			texts[len(texts)-1] += " " + line
		default:
			texts = append(texts, line)
		}
		open = line != ""
	}
	return texts
}

// isComment wants a space after the marks that also open code, as in #include and *p.
func isComment(line string) bool {
	return slices.ContainsFunc([]string{"//", "/*", "* ", "# ", "-- ", ";"}, func(opener string) bool { return strings.HasPrefix(line, opener) })
}

var fileName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w[\w/-]*\.[a-z]{1,5}\b`) })

func codeNames(text string) (names []name) {
	tokens := slices.Collect(lexical.Scan(text))
	for i, token := range tokens {
		if token.Kind != lexical.Name {
			continue
		}
		if n, isCode := nameAt(text, tokens, i); isCode {
			names = appendNew(names, n)
		}
	}
	return names
}

// passOn shares each passage's words among the files that it names.
func (q *question) passOn(ctx context.Context, passages []passage) error {
	var terms []codeindex.Term
	for _, p := range passages {
		for _, n := range p.names {
			terms = appendNew(terms, n.term())
		}
	}
	if err := q.index.LoadPostings(ctx, terms[:min(len(terms), maxPassageNames)]); err != nil {
		return err
	}
	var files []int
	told := map[site]float64{}
	for _, p := range passages {
		sites := q.definitionsNamed(p)
		about := q.filesNamed(p, sites)
		// A comment that names something of its own file is about that file, and has been counted there.
		if slices.Contains(about, p.file) {
			continue
		}
		for _, file := range about {
			for _, stem := range p.stems {
				q.said[stem] = append(q.said[stem], saying{file, p.source, 1 / float64(len(about))})
			}
		}
		for _, at := range sites {
			files, told[at] = append(files, at.file), max(told[at], q.coverage(p.stems)/float64(len(sites)))
		}
	}
	if err := q.index.LoadOutlines(ctx, files, false); err != nil {
		return err
	}
	q.showFirst(told)
	return nil
}

// showFirst scores each definition as if the passage that tells of it were its comment, so that it can be
// the part of its file that is shown. The file has been credited already, so its best score hardly rises.
func (q *question) showFirst(told map[site]float64) {
	const hair = 1e-4
	bestOf := map[int]float64{}
	for at := range told {
		bestOf[at.file] = float64(slices.Max(q.of(at.file)))
	}
	for at, share := range told {
		outline := q.index.Outline(at.file)
		chunk := &q.of(at.file)[outline.ChunkAt(outline.Definitions[at.index].Line)]
		*chunk = max(*chunk, float32(min(share/(chunkK1+1), bestOf[at.file]+hair*share)))
	}
}

// term lists the definitions that a name may mean.
func (n name) term() codeindex.Term {
	if n.owner != "" {
		return codeindex.MemberTerm(n.String())
	}
	return codeindex.NameTerm(n.name)
}

func (q *question) definitionsNamed(p passage) (sites []site) {
	for _, n := range p.names {
		var meant []site
		var homes []int
		for _, posting := range q.index.Postings(n.term()) {
			if i, _, _ := posting.Name(); len(homes) <= maxHomes && !q.index.Files[posting.File()].Traits.Has(codeindex.Test) {
				meant, homes = append(meant, site{posting.File(), i}), appendNew(homes, posting.File())
			}
		}
		if len(homes) <= maxHomes {
			sites = appendNew(sites, meant...)
		}
	}
	return sites
}

// filesNamed returns the files of the sites, and those whose paths the passage has.
func (q *question) filesNamed(p passage, sites []site) (files []int) {
	for _, at := range sites {
		files = appendNew(files, at.file)
	}
	for _, written := range p.paths {
		for _, full := range []string{written, folderOf(q.index.Files[p.file].Path) + written} {
			if file, ok := q.index.Find(full); ok {
				files = appendNew(files, file)
			}
		}
	}
	return files
}
