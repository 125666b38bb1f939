package recall

import (
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"precedent/pipeline/internal/lexical"
)

// name is what follows from a name's spelling alone.
type name struct {
	hash  uint64
	class class
	// terms are its words and then, if it has several, the whole.
	terms []term
}

// recentNames spares looking up and splitting a name each time that it recurs.
// A slot keeps the last name that hashed to it, and holds no text.
var recentNames [1 << 14]atomic.Pointer[name]

// longestKept bounds the memory of recentNames.
const longestKept = 64

func nameOf(text string, hash uint64) *name {
	slot := &recentNames[hash%uint64(len(recentNames))]
	if n := slot.Load(); n != nil && n.hash == hash {
		return n
	}
	n := &name{hash: hash, class: classOfName(text)}
	var buffer [8]string
	words := lexical.AppendSplit(buffer[:0], text)
	n.terms = make([]term, 0, len(words)+1)
	for _, word := range words {
		n.terms = append(n.terms, newTerm(wordTerm, xxhash.Sum64String(word)))
	}
	if len(words) > 1 {
		n.terms = append(n.terms, newTerm(symbolTerm, hash))
	}
	if len(text) <= longestKept {
		slot.Store(n)
	}
	return n
}
