package main

import (
	"cmp"
	"fmt"
	"slices"

	"precedent/internal/config"
	"precedent/pipeline/internal/recall"
)

// size counts the model's parameters: the weights, then the bias.
const size = len(recall.Signals{}) + 1

// The signals that each regression may use.
var (
	relatedSignals = []string{
		"codeWords", "syntax", "alignment", "vectorStandout", "commentOnCode", "commentOnPath", "pathShared", "sameType", "sameRole",
	}
	kinSignals = []string{"codeWords", "syntax", "alignment", "commentOnCode", "sharedWeight", "findingSize"}
)

type sample struct {
	signals       recall.Signals
	label, weight float64
}

func fit(examples []example) (model recall.Model) {
	var related []sample
	for _, e := range examples {
		for _, c := range e.candidates {
			if !e.foreign {
				related = append(related, sample{c.Signals, truth(e.relevant[c]), 1})
			}
		}
	}
	model.Related = regress(related, relatedSignals, 1)

	// Kin learns only from candidates that stand a chance of being shown, with
	// relevant and foreign ones given equal weight.
	const contender = 0.12
	var kin []sample
	var counts [2]float64
	for _, e := range examples {
		for _, c := range e.candidates {
			if (e.foreign || e.relevant[c]) && model.Related.Chance(c.Signals) > contender {
				kin = append(kin, sample{signals: c.Signals, label: truth(!e.foreign)})
				counts[int(truth(!e.foreign))]++
			}
		}
	}
	for i := range kin {
		kin[i].weight = float64(len(kin)) / 2 / counts[int(kin[i].label)]
	}
	model.Kin = regress(kin, kinSignals, 0.05)
	return model
}

// regress is logistic regression by Newton's method, with a ridge on the weights.
func regress(samples []sample, signals []string, ridge float64) (model recall.Regression) {
	const steps = 12
	var mask [size]float64
	for i, name := range recall.SignalNames {
		mask[i] = truth(slices.Contains(signals, name))
	}
	for range steps {
		var system [size][size + 1]float64 // the Hessian, then the gradient
		for i, weight := range model.Weights {
			system[i][i], system[i][size] = ridge, -ridge*weight
		}
		for _, s := range samples {
			x := [size]float64{size - 1: 1}
			for i, signal := range s.signals {
				x[i] = signal * mask[i]
			}
			chance := model.Chance(s.signals)
			for i := range size {
				for j := range size {
					system[i][j] += s.weight * chance * (1 - chance) * x[i] * x[j]
				}
				system[i][size] += s.weight * (s.label - chance) * x[i]
			}
		}
		step := solve(system)
		for i := range model.Weights {
			model.Weights[i] += step[i]
		}
		model.Bias += step[size-1]
	}
	return model
}

// solve is Gauss–Jordan elimination. The matrix is positive definite, so it needs no pivoting.
func solve(system [size][size + 1]float64) (solution [size]float64) {
	for i := range size {
		for row := range size {
			if factor := system[row][i] / system[i][i]; row != i {
				for column := range size + 1 {
					system[row][column] -= factor * system[i][column]
				}
			}
		}
	}
	for i := range size {
		solution[i] = system[i][size] / system[i][i]
	}
	return solution
}

// crossValidate judges each candidate by a model that has not seen its repo.
func crossValidate(examples []example, folds int) {
	foldOf := map[string]int{}
	for _, e := range examples {
		if _, seen := foldOf[e.repo]; !seen {
			foldOf[e.repo] = len(foldOf) % folds
		}
	}
	for fold := range folds {
		model := fit(slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return foldOf[e.repo] == fold }))
		for _, e := range examples {
			for _, c := range e.candidates {
				if foldOf[e.repo] == fold {
					model.Judge(c)
				}
			}
		}
	}
}

// report prints how well the candidates were judged. It does not fold repeats.
func report(examples []example, cfg config.Recall) {
	const bands = 10
	var (
		n, retrieved, ranked, found, spoke, foreign, silent float64
		total, right, claimed                               [bands]float64
	)
	for _, e := range examples {
		relevant := func(c *recall.Candidate) bool { return e.relevant[c] }
		best := slices.SortedStableFunc(slices.Values(e.candidates), func(a, b *recall.Candidate) int { return cmp.Compare(b.Score, a.Score) })
		shown := slices.DeleteFunc(slices.Clone(best), func(c *recall.Candidate) bool { return c.Confidence < cfg.MinConfidence })
		if e.foreign {
			foreign, silent = foreign+1, silent+truth(len(shown) == 0)
			continue
		}
		n++
		retrieved += truth(len(e.relevant) > 0)
		ranked += truth(slices.ContainsFunc(best[:min(len(best), cfg.MaxPrecedents)], relevant))
		found += truth(slices.ContainsFunc(shown[:min(len(shown), cfg.MaxPrecedents)], relevant))
		spoke += truth(len(shown) > 0)
		for _, c := range best {
			band := min(int(c.Confidence*bands), bands-1)
			total[band]++
			right[band] += truth(relevant(c))
			claimed[band] += c.Confidence
		}
	}
	fmt.Printf("held out, %.0f questions: retrieved %.3f, hit@%d %.3f, found %.3f, not silent %.3f\n",
		n, retrieved/n, cfg.MaxPrecedents, ranked/n, found/n, spoke/n)
	fmt.Printf("held out, %.0f with foreign code: silent %.3f\n", foreign, silent/foreign)
	fmt.Println("\nconfidence  relevant  candidates")
	for band, count := range total {
		if count > 0 {
			fmt.Printf("%10.2f  %8.2f  %10.0f\n", claimed[band]/count, right[band]/count, count)
		}
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
