package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"precedent/pipeline/internal/diff"
)

// Seen is what a model has read of one file's change: a digest of each changed
// line together with the line before it, and of the line after each change.
//
// It compares diffs by content and not by commit, so a rebase or a force-push
// that changes nothing sends nothing, and moving or dropping a line counts.
// The digest is cryptographic, as a collision would slip a line past review.
type Seen []byte

const digestLen = 12

type digest [digestLen]byte

// See returns the Seen of a file's whole change.
func See(file diff.File) Seen {
	var seen Seen
	for _, hunk := range file.Hunks {
		eachJoint(hunk, func(_ int, d digest) { seen = append(seen, d[:]...) })
	}
	return seen
}

// around is how many lines of context go with what is new.
const around = 3

// Unseen returns the file with only the parts that are not in s. It has no
// hunks if nothing is new.
func (s Seen) Unseen(file diff.File) diff.File {
	if len(s) == 0 {
		return file
	}
	left := map[digest]int{}
	for d := range slices.Chunk(s, digestLen) {
		left[digest(d)]++
	}
	var hunks []diff.Hunk
	for _, hunk := range file.Hunks {
		end := -1
		eachJoint(hunk, func(i int, d digest) {
			if left[d] > 0 {
				left[d]--
				return
			}
			from := max(i-around, 0)
			if from > end {
				hunks = append(hunks, diff.Hunk{Section: hunk.Section})
			} else {
				from = end
			}
			end = min(i+around+1, len(hunk.Lines))
			last := &hunks[len(hunks)-1]
			last.Lines = append(last.Lines, hunk.Lines[from:end]...)
		})
	}
	file.Hunks = hunks
	return file
}

// eachJoint visits each pair of neighbouring lines of which at least one
// changed, with the index of the second. A hunk's ends count as lines.
func eachJoint(hunk diff.Hunk, visit func(int, digest)) {
	edge := diff.Line{Op: diff.Context}
	before := edge
	for i, line := range append(slices.Clip(hunk.Lines), edge) {
		if before.Op != diff.Context || line.Op != diff.Context {
			pair := binary.AppendUvarint(nil, uint64(before.Text.Len()))
			pair = append(pair, string(before.Op)+before.Text.String()+string(line.Op)+line.Text.String()...)
			sum := sha256.Sum256(pair)
			visit(min(i, len(hunk.Lines)-1), digest(sum[:digestLen]))
		}
		before = line
	}
}
