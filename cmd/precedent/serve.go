package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"precedent/cmd/precedent/internal/server"
	"precedent/internal/fault"
	"precedent/pipeline"
)

// shortToken is the length under which a token could be guessed.
const shortToken = 16

const requestConns = 12

func (s *session) serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "take webhooks, serve the REST API and the web page, and run jobs",
		Description: "Webhooks need PRECEDENT_WEBHOOK_SECRET. All else but /healthz and /readyz\n" +
			"needs PRECEDENT_API_TOKEN, and is closed without it.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "addr", Value: "127.0.0.1:8080", Usage: "listen on `HOST:PORT`"},
			&cli.BoolFlag{Name: "no-workers", Usage: "leave the jobs to other processes", DisableDefaultText: true},
		}, workerFlags()...),
		Action: s.serve,
	}
}

func (s *session) serve(c *cli.Context) error {
	if c.Bool("no-workers") && (c.IsSet("queue") || c.IsSet("concurrency")) {
		return usageError(c, errors.New("--queue and --concurrency do not go with --no-workers"), false)
	}
	// An empty address would mean every interface.
	if _, port, err := net.SplitHostPort(c.String("addr")); err != nil || port == "" {
		return usageError(c, errors.New("--addr is not a host and port, such as 127.0.0.1:8080"), false)
	}
	if err := s.open(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.String("addr"))
	if err != nil {
		return fault.New(fault.Usage, "cannot %v", err).WithHint("choose another address with --addr")
	}
	// Requests, health checks and jobs each have their own connections, so that no burst of one starves another.
	requests, err := s.store.Separate(s.ctx, requestConns)
	if err != nil {
		return err
	}
	defer requests.Close()
	health, err := s.store.Separate(s.ctx, 1)
	if err != nil {
		return err
	}
	defer health.Close()
	options := server.Options{
		Pipeline: pipeline.New(s.cfg, requests, s.queue.Enqueue, s.log), Store: requests, Health: health, Queue: s.queue, Log: s.log,
		Token:         strings.TrimSpace(os.Getenv("PRECEDENT_API_TOKEN")),
		WebhookSecret: strings.TrimSpace(os.Getenv("PRECEDENT_WEBHOOK_SECRET")),
	}
	for _, f := range s.cfg.Forges {
		options.Hooks = append(options.Hooks, server.Hook{
			Forge: f.Name, Secret: f.WebhookSecret(), Setting: cmp.Or(f.WebhookSecretEnv, f.Setting("webhook_secret_env")),
		})
	}
	s.explainSettings(options)
	s.log.Info("listening", "url", "http://"+listener.Addr().String())

	// Requests and jobs wind down side by side, within the same grace.
	group, ctx := errgroup.WithContext(s.ctx)
	hurry, giveUp := context.WithCancel(s.hurry)
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, giveUp) })
	group.Go(func() error { return server.Serve(ctx, hurry, listener, options) })
	if !c.Bool("no-workers") {
		group.Go(func() error { return s.work(ctx, workerOptions(c)) })
	}
	return group.Wait()
}

// explainSettings says what will not work, before someone has to find out.
func (s *session) explainSettings(o server.Options) {
	switch {
	case o.Token == "":
		s.log.Warn("PRECEDENT_API_TOKEN is not set, so the web page, the REST API and the metrics are closed")
	case len(o.Token) < shortToken:
		s.log.Warn("PRECEDENT_API_TOKEN is short enough to guess; `openssl rand -hex 32` makes a good one")
	}
	for _, f := range s.cfg.AllForges() {
		switch {
		case f.WebhookSecret() == "":
			s.log.Info(cmp.Or(f.WebhookSecretEnv, f.Setting("webhook_secret_env")) + " is not set, so webhooks are off at /webhooks/" + cmp.Or(f.Name, f.Kind))
		case len(f.Repos) == 0:
			s.log.Warn(f.Setting("repos") + " is empty, so every webhook will be ignored")
		}
	}
}
