// Package pipeline holds the promised types and the entry point of each stage.
// The work itself is done by the packages under internal.
//
// A Request method records work and enqueues its job in one transaction. The
// job then calls the stage, which must be safe to run twice, even at once.
package pipeline

import (
	"context"
	"log/slog"

	"precedent/internal/config"
	"precedent/pipeline/internal/forges"
	"precedent/pipeline/internal/indexing"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/vectors"
	"precedent/store"
)

// Stage names a kind of job.
type Stage string

// The stages. Queued jobs store these names.
const (
	StageReview     Stage = "review"
	StagePost       Stage = "post"
	StageEmbedWrite Stage = "embed_write"
	StageBackfill   Stage = "backfill"
	StageReembed    Stage = "reembed"
	StageIndex      Stage = "index"
	StagePurge      Stage = "purge"
	StageDelivery   Stage = "delivery"
	StageAnswer     Stage = "answer"
	StageSweep      Stage = "sweep"
	StageLearn      Stage = "learn"
)

// Enqueue adds a job for a row of tx's repo. The job exists only if tx commits.
type Enqueue func(ctx context.Context, tx *store.Tx, stage Stage, id int64) error

// Pipeline runs the stages. It is safe for concurrent use.
type Pipeline struct {
	cfg     *config.Config
	store   *store.Store
	enqueue Enqueue
	log     *slog.Logger
	models  *models.Models
	vectors vectors.Writer
	index   *indexing.Index
	forges  *forges.Set
}

// New returns a pipeline. With no store, and so no enqueue, it can only Review.
func New(cfg *config.Config, s *store.Store, enqueue Enqueue, log *slog.Logger) *Pipeline {
	m := models.New(cfg, s, log, thisBuild())
	return &Pipeline{
		cfg: cfg, store: s, enqueue: enqueue, log: log, forges: forges.New(cfg),
		models: m, index: indexing.New(cfg, s, m, log), vectors: vectors.Writer{Store: s, Models: m, Privacy: cfg.Privacy},
	}
}
