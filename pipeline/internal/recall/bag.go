package recall

import "math"

// A bag is terms in order, each weighted by its rarity and its repeats.
type bag struct {
	terms   []term
	weights []float32
	norm    float64
}

// bag takes over terms.
func (s *termScan) bag(terms []term) bag {
	sortTerms(terms)
	b := bag{terms: terms[:0], weights: make([]float32, 0, len(terms))}
	for start, end := 0, 0; start < len(terms); start = end {
		for end < len(terms) && terms[end] == terms[start] {
			end++
		}
		weight := s.rarity(terms[start])
		if end-start > 1 {
			weight *= float32(math.Sqrt(math.Sqrt(float64(end - start))))
		}
		b.terms, b.weights = append(b.terms, terms[start]), append(b.weights, weight)
		b.norm += float64(weight * weight)
	}
	b.norm = math.Sqrt(b.norm)
	return b
}

func (b bag) dot(other bag) (sum float64) {
	for i, j := 0, 0; i < len(b.terms) && j < len(other.terms); {
		switch t := b.terms[i]; {
		case t < other.terms[j]:
			i++
		case t > other.terms[j]:
			j++
		default:
			sum += float64(b.weights[i] * other.weights[j])
			i, j = i+1, j+1
		}
	}
	return sum
}

// countIn counts the terms that one or both of the others have too.
func (b bag) countIn(one, other bag) (n int) {
	rests := [2][]term{one.terms, other.terms}
	for _, t := range b.terms {
		found := false
		for i, rest := range rests {
			for len(rest) > 0 && rest[0] < t {
				rest = rest[1:]
			}
			rests[i], found = rest, found || len(rest) > 0 && rest[0] == t
		}
		if found {
			n++
		}
	}
	return n
}

// damping keeps two sets of one member each from being called identical.
const damping = 1

func (b bag) cosine(other bag) float64 { return b.dot(other) / (b.norm*other.norm + damping) }
