// Package sieve tells which clues a text cannot hold, after one pass over the
// text. Searching it for each of many clues would take a pass for each.
package sieve

import (
	"math/bits"
	"strings"
)

// Sieve has a bit for each short run of bytes in a text, which other runs share.
type Sieve struct {
	text  string
	run   int
	shift uint8
	seen  []uint64
}

// New reads a text in runs of up to four bytes. Longer runs are better at
// turning clues away from a long text, but can say nothing of a shorter clue.
func New(text string, run int) *Sieve {
	const fewestBits, mostBits = 6, 17
	size := min(max(bits.Len(uint(len(text)))+4, fewestBits), mostBits)
	s := &Sieve{text: text, run: run, shift: uint8(32 - size), seen: make([]uint64, 1<<size/64)}
	var recent uint32
	for i := range len(text) {
		recent = recent<<8 | uint32(text[i])
		bit := s.bitOf(recent)
		s.seen[bit/64] |= 1 << (bit % 64)
	}
	return s
}

// bitOf hashes the last run among four bytes, in any case of ASCII.
func (s *Sieve) bitOf(recent uint32) uint32 {
	const mixer, lowerCase = 2654435761, 0x20202020
	last := (recent | lowerCase) & uint32(uint64(1)<<(8*s.run&63)-1)
	return last * mixer >> (s.shift & 31)
}

// MayHold is false only if the text does not hold the clue, in any case of ASCII.
func (s *Sieve) MayHold(clue string) bool {
	var recent uint32
	for i := range len(clue) {
		recent = recent<<8 | uint32(clue[i])
		if bit := s.bitOf(recent); i >= s.run-1 && s.seen[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}

// Holds reports whether the text holds any of the clues, as they are written.
func (s *Sieve) Holds(clues ...string) bool {
	for _, clue := range clues {
		if s.MayHold(clue) && strings.Contains(s.text, clue) {
			return true
		}
	}
	return false
}

// Text is what was read.
func (s *Sieve) Text() string { return s.text }
