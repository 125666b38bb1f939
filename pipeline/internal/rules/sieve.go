package rules

import "slices"

// A sieve tells which clues a text cannot hold, after one pass over the text.
// Searching a whole tree for the clues of each pattern would take a pass for each.
// It has a bit for each run of four bytes in the text, which other runs share.
type sieve [1 << sieveBits / 64]uint64

const sieveBits, runBytes = 17, 4

func newSieve(text string) *sieve {
	s := new(sieve)
	for i := 0; i+runBytes <= len(text); i++ {
		bit := bitOf(text[i:])
		s[bit/64] |= 1 << (bit % 64)
	}
	return s
}

func bitOf(run string) uint32 {
	const mixer = 2654435761
	return (uint32(run[0]) | uint32(run[1])<<8 | uint32(run[2])<<16 | uint32(run[3])<<24) * mixer >> (32 - sieveBits)
}

// passes reports whether the text may hold one of the clues, or there are none to go by.
func (s *sieve) passes(clues []string) bool {
	return clues == nil || slices.ContainsFunc(clues, func(clue string) bool {
		for i := 0; i+runBytes <= len(clue); i++ {
			if bit := bitOf(clue[i:]); s[bit/64]&(1<<(bit%64)) == 0 {
				return false
			}
		}
		return true
	})
}
