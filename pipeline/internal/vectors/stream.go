package vectors

import (
	"context"
	"slices"

	"precedent/internal/scrub"
	"precedent/internal/together"
	"precedent/pipeline/internal/embed"
	"precedent/store"
)

// stream embeds several batches at once, and hands them back in the order in
// which they were started. One goroutine starts, takes and stores them, so a
// text is always either in the stream or stored, and is paid for once.
type stream struct {
	Writer
	embedder embed.Embedder
	queue    []*flight
	// sending holds the flight that pays for each text.
	sending map[scrub.Text]*flight
}

// flight is a batch on its way.
type flight struct {
	bulkStep
	running together.Group
	// paidFor is complete, and never written again, once answered is closed.
	paidFor  map[scrub.Text][]float32
	answered chan struct{}
}

func (w Writer) newStream(e embed.Embedder) *stream {
	return &stream{Writer: w, embedder: e, sending: map[scrub.Text]*flight{}}
}

// hasRoom reports whether to start another batch. The local embedder
// works on the next while one is stored.
func (s *stream) hasRoom() bool {
	if remote, ok := s.embedder.(*embed.Remote); ok {
		return len(s.queue) < remote.Width()
	}
	return len(s.queue) < 2
}

// start begins to embed findings, which are all that need it up to lastID.
func (s *stream) start(ctx context.Context, findings []store.Finding, lastID int64) error {
	texts := s.sendable(findings)
	known, err := s.knownVectors(ctx, s.embedder, texts)
	if err != nil {
		return err
	}
	f := &flight{answered: make(chan struct{})}
	var own []scrub.Text
	payers := make([]*flight, len(texts))
	for i, text := range texts {
		if known[text] == nil && s.sending[text] == nil {
			s.sending[text], own = f, append(own, text)
		}
		payers[i] = s.sending[text]
	}
	f.running.Go(func() {
		err := f.pay(ctx, s.embedder, own)
		embeddings := make([][]float32, len(texts))
		for i, text := range texts {
			if embeddings[i] = known[text]; embeddings[i] == nil {
				<-payers[i].answered
				embeddings[i] = payers[i].paidFor[text]
			}
		}
		f.bulkStep = bulkStep{batch: newBatch(s.embedder, findings, embeddings, err), lastID: lastID}
		if f.settled < len(findings) {
			f.lastID = findings[f.settled].ID - 1
		}
	})
	s.queue = append(s.queue, f)
	return nil
}

func (f *flight) pay(ctx context.Context, e embed.Embedder, texts []scrub.Text) (err error) {
	defer close(f.answered)
	f.paidFor, err = embedByText(ctx, e, texts)
	return err
}

// take waits for the oldest batch. The caller stores it before it starts another.
func (s *stream) take() bulkStep {
	f := s.queue[0]
	s.queue = slices.Delete(s.queue, 0, 1)
	f.running.Wait()
	for text := range f.paidFor {
		delete(s.sending, text)
	}
	return f.bulkStep
}

// discard waits for the batches that will not be stored.
func (s *stream) discard() {
	for len(s.queue) > 0 {
		s.take()
	}
}
