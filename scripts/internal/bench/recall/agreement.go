package main

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"precedent/scripts/internal/gocode"
	"precedent/scripts/internal/rig"
	"precedent/scripts/internal/workload"
)

const (
	probeCount = 100
	probeRepo  = "bench/probes"
	topK       = 5
)

// agreement is the share of exact search's top five that the vector retriever
// matches with a finding as near. Findings with one cosine are interchangeable.
func (b *bench) agreement(ctx context.Context, home *rig.Home, conn *pgx.Conn) (float64, error) {
	probes := b.corpus.Probes(probeCount)
	// Stored as findings of another repo, the probes show their vectors.
	err := rig.WriteRows(home.Path("probes.jsonl"), len(probes), func(n int) any {
		return workload.Row{Repo: probeRepo, ID: strconv.Itoa(n), File: strconv.Itoa(n), QuotedCode: probes[n].Text(4), Rationale: "probe"}
	})
	if err != nil {
		return 0, err
	}
	if _, err := home.Run(ctx, "backfill", "--from", "probes.jsonl"); err != nil {
		return 0, err
	}
	exact, err := exactSearch(ctx, conn, len(probes))
	if err != nil {
		return 0, err
	}

	err = rig.WriteRows(home.Path("batch.jsonl"), len(probes), func(n int) any {
		return map[string]any{"id": n, "repo": workload.Repo, "diff": gocode.FileDiff(probes[n].Path, nil, probes[n].Text(4), nil)}
	})
	if err != nil {
		return 0, err
	}
	ran, err := home.Run(ctx, "recall", "--batch", "batch.jsonl", "--retrievers", "vector", "--all")
	if err != nil {
		return 0, err
	}
	agreed := 0
	for line := range bytes.Lines(ran.Stdout) {
		var answer struct {
			ID         int
			Precedents []precedent
		}
		if err := json.Unmarshal(line, &answer); err != nil {
			return 0, err
		}
		nearest, found := exact[answer.ID], 0
		for _, p := range answer.Precedents {
			// Half precision rounds the query, which moves a cosine by about this much.
			const rounding = 1e-4
			if slices.ContainsFunc(nearest, func(n neighbour) bool {
				return n.cosine >= nearest[topK-1].cosine-rounding && n.fingerprint == p.Fingerprint
			}) {
				found += p.TimesRaised // copies of one piece of code are folded
			}
		}
		agreed += min(found, topK)
	}
	return float64(agreed) / float64(topK*len(probes)), nil
}

type neighbour struct {
	fingerprint string
	cosine      float32
}

// exactSearch compares each probe with every stored vector, and returns the
// nearest, with enough to spare for ties.
func exactSearch(ctx context.Context, conn *pgx.Conn, probes int) ([][]neighbour, error) {
	const kept = 500
	var (
		vectors, nearest = make([][]float32, probes), make([][]neighbour, probes)
		n                int
		fingerprint      string
		vector           pgvector.Vector
	)
	rows, _ := conn.Query(ctx, `
		SELECT f.path::int, e.embedding::vector FROM finding_embeddings e JOIN findings f ON f.id = e.finding_id
		WHERE e.repo = $1`, probeRepo)
	if _, err := pgx.ForEachRow(rows, []any{&n, &vector}, func() error {
		vectors[n] = slices.Clone(vector.Slice())
		return nil
	}); err != nil {
		return nil, err
	}
	rows, _ = conn.Query(ctx, `SELECT fingerprint, embedding::vector FROM finding_embeddings WHERE repo = $1`, workload.Repo)
	_, err := pgx.ForEachRow(rows, []any{&fingerprint, &vector}, func() error {
		for i, probe := range vectors {
			cosine, list := workload.Dot(probe, vector.Slice()), nearest[i]
			at := len(list)
			for at > 0 && list[at-1].cosine < cosine {
				at--
			}
			if at < kept {
				nearest[i] = slices.Insert(list[:min(len(list), kept-1)], at, neighbour{fingerprint, cosine})
			}
		}
		return nil
	})
	return nearest, err
}
