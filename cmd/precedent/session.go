package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"golang.org/x/term"

	"precedent/cmd/precedent/internal/envelope"
	"precedent/cmd/precedent/internal/metrics"
	"precedent/cmd/precedent/internal/render"
	"precedent/internal/config"
	"precedent/internal/repo"
	"precedent/jobs"
	"precedent/pipeline"
	"precedent/store"
)

// session is one run of the program: its streams, and what it has opened.
type session struct {
	// ctx ends at the first signal, and hurry at the second.
	ctx, hurry     context.Context
	stdin          io.Reader
	stdout, stderr io.Writer

	kind    string // the command, as the envelope names it
	format  string
	verbose bool
	printed bool

	// offForge is set if --repo came from an address on a host that no forge has. What is stored under
	// that name may be used, but a command must not ask GitHub, where the name is someone else's.
	offForge error
	// named is the repo that an address or the checkout gave.
	named repo.Place

	log      *slog.Logger
	cfg      *config.Config
	store    *store.Store
	queue    *jobs.Client
	pipeline *pipeline.Pipeline
	own      *jobs.OwnWorker
}

// load sets cfg and log.
func (s *session) load() (err error) {
	if s.cfg == nil {
		s.log = newLogger(s.stderr, s.verbose)
		s.cfg, err = config.Load()
	}
	return err
}

// open does load, then sets store, queue, pipeline and own.
func (s *session) open() error {
	if err := s.load(); err != nil || s.store != nil {
		return err
	}
	dsn, err := s.dsn()
	if err != nil {
		return err
	}
	if s.store, err = store.Open(s.ctx, dsn); err != nil {
		return err
	}
	if s.queue, err = jobs.NewClient(s.store, s.log); err != nil {
		return err
	}
	s.pipeline = pipeline.New(s.cfg, s.store, s.queue.Enqueue, s.log)
	s.own = jobs.NewOwnWorker(s.store, s.pipeline, s.log, metrics.Observer(s.store, s.log))
	s.noteFormerName()
	return nil
}

func (s *session) close() {
	if s.own != nil {
		// A job whose result has been seen needs a moment to be recorded as done.
		hurry, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		s.own.Stop(hurry)
	}
	if s.store != nil {
		s.store.Close()
	}
}

// print writes the command's result: data in the envelope, or what human puts
// on a page. It returns failure, which may be nil, so that work that failed
// part way still shows what it did.
func (s *session) print(data any, failure error, human func(*render.Page)) error {
	s.printed = true
	if s.format == "json" {
		return errors.Join(failure, envelope.New(s.kind, data, failure).Write(s.stdout))
	}
	page := render.NewPage(wantsColour(s.stdout))
	human(page)
	_, err := page.WriteTo(s.stdout)
	return errors.Join(failure, err)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func wantsColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
