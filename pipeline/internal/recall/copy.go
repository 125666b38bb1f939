package recall

import (
	"slices"
	"strings"

	"precedent/pipeline/internal/judge"
	"precedent/pipeline/internal/lexical"
)

// copied is the lines of a part that a thread's flagged lines line up with.
type copied struct {
	from, to int
	// alike is set if nothing but names and numbers differs, and renamed if a name does.
	alike, renamed bool
	// led is set if the code above the last line lines up too, if none was quoted, or if the line is very long.
	led bool
	// acts is set if the lines do something: they assign, or call what the flagged lines called.
	acts bool
}

// flaggedLines finds the copy. Lines that say little are known by those above them.
func (c *Candidate) flaggedLines(r *judge.Reading) (at copied, ok bool) {
	const telling = 4
	old, now := c.tokens, c.part.tokens
	start, worth := len(old), float32(0)
	for own := len(judge.Tokens(r.Lines)); start > 0; own-- {
		if start < len(old) && own <= 0 && worth >= telling && old[start-1].line != old[start].line {
			break
		}
		start--
		worth += c.scan.worth(old[start])
	}
	first := slices.IndexFunc(c.repeat.pairs, func(p pair) bool { return p.old >= start })
	if first < 0 {
		return at, false
	}
	pairs := c.repeat.pairs[first:]
	end := pairs[len(pairs)-1]
	at = copied{from: int(now[pairs[0].now].line), to: int(now[end.now].line)}
	lastLine := old[len(old)-1].line
	aligned := len(c.repeat.pairs)
	at.led = old[0].line == lastLine || old[c.repeat.pairs[0].old].line < lastLine && aligned >= ledTokens || aligned >= 3*ledTokens
	for i := start + 1; i < len(old); i++ {
		call := old[i].text == "(" && old[i-1].class == distinctive && old[i-1].text != strings.ToUpper(old[i-1].text)
		at.acts = at.acts || call || old[i].text == "="
	}
	// Taken as one run, the lines may be broken in any way.
	if _, at.renamed, at.alike = c.part.holds(old[start:], at.from, at.to); !at.alike {
		at = c.part.holdsLines(c.linesFrom(start), at, len(r.Lines) > 1 && !r.Fixed)
	}
	return at, true
}

// holdsLines finds the copy alike if it has the last few lines, which is where a
// comment points. If the comment is about the whole passage, most of it will do.
func (p *part) holdsLines(lastFirst [][]token, at copied, whole bool) copied {
	const ending, most = 3, 0.7
	var held, all int
	at.alike = true
	for i, line := range lastFirst {
		end, renamed, has := p.holds(line, at.from, at.to)
		at.alike, at.renamed = at.alike && (has || i >= ending), at.renamed || renamed
		if i == 0 {
			at.to = max(at.to, end) // An inserted line can end the alignment early.
		}
		held, all = held+rank(has)*len(line), all+len(line)
	}
	at.alike = at.alike || whole && float64(held) >= most*float64(all)
	return at
}

// ledTokens is the least that an alignment of several lines must hold.
const ledTokens = 12

// linesFrom returns the lines of the passage from a token on, the last first.
func (p passage) linesFrom(start int) (lines [][]token) {
	for end := len(p.tokens); end > start; {
		from := end - 1
		for from > start && p.tokens[from-1].line == p.tokens[from].line {
			from--
		}
		lines, end = append(lines, p.tokens[from:end]), from
	}
	return lines
}

// holds reports whether whole lines of the part, near some of its lines, are a
// line of old code, and where they end. Its names and numbers may differ, but not what it calls.
func (p *part) holds(old []token, from, to int) (last int, renamed, found bool) {
	const slack = 2
	now := p.tokens
	for i := 0; i+len(old) <= len(now) && int(now[i].line) <= to+slack; i++ {
		end := i + len(old)
		whole := (i == 0 || now[i-1].line != now[i].line) && (end == len(now) || now[end].line != now[end-1].line)
		if !whole || int(now[i].line) < from-slack {
			continue
		}
		same, differs := true, false
		for k, t := range old {
			if other := now[i+k]; t.hash != other.hash {
				called := k+1 < len(old) && old[k+1].text == "("
				same = same && !called && (t.shape == other.shape || lexical.IsName(t.text) && lexical.IsName(other.text))
				differs = differs || lexical.IsName(t.text)
			}
		}
		if same && (!found || !differs) {
			found, renamed, last = true, differs, int(now[end-1].line)
		}
	}
	return last, renamed, found
}

func (p *part) texts(from, to int) (lines []string) {
	for _, line := range p.lines[max(from, 0):min(to+1, len(p.lines))] {
		lines = append(lines, line.Text.String())
	}
	return lines
}
