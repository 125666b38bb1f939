package codeindex

import (
	"cmp"
	"slices"

	"precedent/pipeline/internal/symbols"
	"precedent/store"
)

// Posting is one place where a term occurs. Which of its methods mean
// something depends on the kind of term.
type Posting struct{ file, at, x, y int32 }

// lengthUnit coarsens a chunk's length, so that it nearly always takes one byte.
const lengthUnit = 4

// File is the file's index in the catalog.
func (p Posting) File() int { return int(p.file) }

// Word reads a posting of a WordTerm or a PairTerm: the chunk, how often the
// term is in it, and how many words it has.
func (p Posting) Word() (chunk, count, length int) { return int(p.at), int(p.x), int(p.y) * lengthUnit }

// Name reads a posting of a NameTerm, MemberTerm or PartTerm: the definition's
// index in its outline, its kind, and how many words its name has.
func (p Posting) Name() (definition int, kind symbols.Kind, parts int) {
	return int(p.at), symbols.Kind(p.x), int(p.y)
}

// Mention reads a posting of a MentionTerm: the calls, and all references, in the file.
func (p Posting) Mention() (calls, all int) { return int(p.x), int(p.y) }

// Path reads a posting of a PathTerm: whether the word is in the file's own
// name, and how many words that name has.
func (p Posting) Path() (inName bool, nameParts int) { return p.x == 0, int(p.y) }

// blockBytes keeps a block of rare terms inside its row, out of TOAST.
const blockBytes = 1800

// packBlocks sorts entries into posting lists, and the lists into blocks. A
// long list has a block to itself, which no other term's lookup can reach.
func packBlocks(entries []entry) (blocks []store.CodeBlock) {
	slices.SortFunc(entries, func(a, b entry) int {
		if a.term != b.term {
			return cmp.Compare(a.term, b.term)
		}
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.at, b.at))
	})
	block, list := encoder{}, encoder{}
	flush := func(last Term) {
		if n := len(blocks); n == 0 || blocks[n-1].LastTerm < int64(last) {
			blocks, block = append(blocks, store.CodeBlock{LastTerm: int64(last), Data: block}), encoder{}
		}
	}
	for i := 0; i < len(entries); {
		term, file := entries[i].term, int32(0)
		for list = list[:0]; i < len(entries) && entries[i].term == term; i++ {
			e := entries[i]
			list.ints(int(e.file-file), int(e.at), int(e.x), int(e.y))
			file = e.file
		}
		if len(block)+len(list) > blockBytes {
			flush(term - 1)
		}
		block.hash(uint64(term))
		block.strings(string(list))
		if len(block) > blockBytes || i == len(entries) {
			flush(term)
		}
	}
	return blocks
}

// appendPostings appends the term's postings in a block, if it has any, with
// each file renumbered by slots. It drops those of files that have gone.
func appendPostings(postings []Posting, block []byte, term Term, slots []int32) ([]Posting, error) {
	d := &decoder{rest: string(block)}
	for d.rest != "" {
		if found, list := Term(d.hash()), d.string(); found == term {
			d.rest = list
			break
		}
	}
	postings = slices.Grow(postings, len(d.rest)/4)
	for place := 0; d.rest != ""; {
		place += d.int()
		p := Posting{at: int32(d.int()), x: int32(d.int()), y: int32(d.int())}
		if place >= len(slots) || p.at < 0 {
			d.fail()
		} else if p.file = slots[place]; p.file >= 0 {
			postings = append(postings, p)
		}
	}
	return postings, d.err()
}
