package vectors

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/internal/testkit/fakehistory"
	"precedent/internal/testkit/fakeopenai"
	"precedent/internal/testkit/pgtest"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/models"
	"precedent/pipeline/internal/slice"
	"precedent/store"
)

// slowEmbedder runs out of time after so many texts.
type slowEmbedder struct {
	embed.Embedder
	manages int
}

func (e slowEmbedder) Embed(ctx context.Context, texts []scrub.Text) ([][]float32, error) {
	vectors, _ := e.Embedder.Embed(ctx, texts)
	clear(vectors[e.manages:])
	return vectors, context.DeadlineExceeded
}

func TestSliceThatRunsOutFailsOnlyIfItGotNowhere(t *testing.T) {
	t.Parallel()
	s, err := store.Open(t.Context(), pgtest.DSN(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	repo, err := s.EnsureRepo(t.Context(), "acme/shop")
	w, turn := Writer{Store: s}, slice.Slice{Fence: store.Fence{Repo: repo}}
	if err := errors.Join(err, s.Write(t.Context(), turn.Fence, func(tx *store.Tx) error {
		_, err := tx.PutOccurrences(t.Context(), fakehistory.Comments(10))
		return err
	})); err != nil {
		t.Fatal(err)
	}
	for _, manages := range []int{2, 0} {
		e := slowEmbedder{embed.NewLocal(0), manages}
		done, err := w.embedAll(t.Context(), turn, e, 0, w.findingsWithoutVector(repo, e.Space().Key, 4),
			func(*store.Tx, bulkStep, int) error { return nil })
		if done || fault.Is(err, fault.Timeout) != (manages == 0) {
			t.Errorf("after %d texts: done %v, %v", manages, done, err)
		}
	}
	if n := pgtest.Value[int](t, s.Pool(), `SELECT count(*) FROM finding_embeddings`); n != 2 {
		t.Errorf("%d vectors, want 2", n)
	}
}

func TestNoCallIsMadeWithNoTimeLeftToStoreIt(t *testing.T) {
	t.Parallel()
	ai, cfg := &fakeopenai.Server{}, config.Default()
	server := httptest.NewServer(ai)
	t.Cleanup(server.Close)
	cfg.Embedding.BaseURL = server.URL + "/v1"
	m := models.New(cfg, nil, nil, admission.Build{})
	ctx, cancel := context.WithTimeout(t.Context(), commitReserve)
	defer cancel()
	_, err := EmbedInTime(ctx, m.Remote(store.Repo{}, m.ConfiguredSpace(), models.Account{}), []scrub.Text{scrub.Const("total += price")})
	if !fault.Is(err, fault.Timeout) || len(ai.Requests("")) > 0 {
		t.Errorf("got %v after %d requests", err, len(ai.Requests("")))
	}
}
