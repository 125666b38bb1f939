// Package models gives out the chat and embedding clients. Every call that they
// make is charged to an account with a daily ceiling, and bulk embedding through
// a remote provider must be admitted first.
package models

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"sync"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/provider"
	"precedent/store"
)

// Models hands out clients. It is safe for concurrent use, and reads no
// credential or file until a client is asked for.
type Models struct {
	cfg   *config.Config
	store *store.Store
	log   *slog.Logger
	build admission.Build

	// These hold what the process has learned about the servers that it calls.
	chat      model.Learned
	embedding sync.Map // of *embed.Learned, by the space's key

	admissions admissions
}

// New returns the configured models. With no store, calls are not metered.
func New(cfg *config.Config, s *store.Store, log *slog.Logger, build admission.Build) *Models {
	return &Models{cfg: cfg, store: s, log: log, build: build}
}

const (
	// maxChatReplyBytes allows for a stream, which spends some 300 bytes on each token.
	maxChatReplyBytes = 32 << 20
	// bytesPerElement allows for a vector in indented JSON at full precision.
	bytesPerElement = 64
	// oldKeyEnv holds the key of a server that a re-embedding is leaving.
	oldKeyEnv = "PRECEDENT_OLD_EMBED_API_KEY"
)

// Chat returns the model of [review], with its calls charged to the repo and the account.
func (m *Models) Chat(repo store.Repo, a Account) *model.Client {
	cfg := m.cfg.Review
	return &model.Client{
		Endpoint: provider.Endpoint{
			BaseURL: cfg.BaseURL, Section: "review", KeyEnv: "PRECEDENT_LLM_API_KEY", Key: cfg.APIKey,
			Timeout: cfg.Timeout.Duration, MaxReplyBytes: maxChatReplyBytes, Meter: m.meter(repo, a), Extra: cfg.Extra.OrNone(),
		},
		Model: cfg.Model, MaxOutputTokens: cfg.MaxOutputTokens, Learned: &m.chat,
	}
}

// Embedder returns a metered embedder, in the space that the repo uses for the purpose.
func (m *Models) Embedder(ctx context.Context, repo store.Repo, purpose Purpose) (embed.Embedder, error) {
	if !m.cfg.Embedding.Enabled {
		return nil, ErrEmbeddingOff()
	}
	var entry admission.Entry
	if purpose == Bulk && !m.cfg.Embedding.Local() {
		var err error
		if entry, err = m.Admitted(ctx, repo); err != nil {
			return nil, err
		}
	}
	space, err := m.SpaceFor(ctx, repo, purpose)
	switch {
	case err != nil:
		return nil, err
	case space.Provider == "local":
		return embed.NewLocal(space.Dim), nil
	case purpose != Bulk:
		return m.Remote(repo, space, m.Account(purpose)), nil
	}
	remote := m.bulkRemote(repo, entry)
	reserve := remote.Endpoint.Meter
	remote.Endpoint.Meter = func(ctx context.Context, bound provider.Tokens) (func(provider.Tokens), error) {
		if _, err := m.Admitted(ctx, repo); err != nil {
			return nil, err
		}
		return reserve(ctx, bound)
	}
	return remote, nil
}

// TrialEmbedder returns the configured model for an evaluation, before it is
// admitted. The catalog's ceilings apply, and only the spending is recorded.
func (m *Models) TrialEmbedder(repo store.Repo) (embed.Embedder, error) {
	if m.cfg.Embedding.Local() {
		return embed.NewLocal(m.cfg.Embedding.Dim), nil
	}
	entry, err := m.CatalogEntry()
	if err != nil {
		return nil, err
	}
	return m.bulkRemote(repo, entry), nil
}

// ErrEmbeddingOff is the error for work that needs memory while it is off.
func ErrEmbeddingOff() error {
	return fault.New(fault.EmbeddingOff, "memory is off").WithHint("set enabled = true under [embedding] in config.toml")
}

// Remote returns a metered client for a space. It checks neither the switch nor admission.
func (m *Models) Remote(repo store.Repo, space store.Space, a Account) *embed.Remote {
	cfg := m.cfg.Embedding
	learned, _ := m.embedding.LoadOrStore(space.Key, new(embed.Learned))
	remote := &embed.Remote{
		Endpoint: provider.Endpoint{
			BaseURL: space.BaseURL, Section: "embedding", KeyEnv: "PRECEDENT_EMBED_API_KEY", Key: cfg.APIKey,
			Timeout: cfg.Timeout.Duration, Meter: m.meter(repo, a), Extra: cfg.Extra.OrNone(),
			// A reply with the wrong dimension must fit too, so that the error can state it.
			MaxReplyBytes: 1<<20 + int64(cfg.BatchSize)*int64(max(space.Dim, 4096))*bytesPerElement,
		},
		Model: space.Model, In: embed.Space{Key: space.Key, Dim: space.Dim}, AskDim: space.AskDim,
		BatchSize: cfg.BatchSize, Learned: learned.(*embed.Learned),
	}
	if *ServerOf(space.BaseURL) != *ServerOf(cfg.BaseURL) {
		// The configured key and headers are the new server's, and must not go to the old one.
		remote.Endpoint.KeyEnv, remote.Endpoint.Extra = oldKeyEnv, config.Extra{}
		remote.Endpoint.Key = func() string {
			if *ServerOf(space.BaseURL) == *ServerOf(provider.OpenAI) {
				return cmp.Or(os.Getenv(oldKeyEnv), os.Getenv("OPENAI_API_KEY"))
			}
			return os.Getenv(oldKeyEnv)
		}
	}
	return remote
}

// bulkRemote uses only the credential that the catalog names.
func (m *Models) bulkRemote(repo store.Repo, entry admission.Entry) *embed.Remote {
	remote := m.Remote(repo, m.ConfiguredSpace(), bulkAccount(entry))
	remote.MaxRequestTokens = entry.MaxTokensPerRequest
	remote.Pace, remote.Concurrency = &remote.Learned.BulkPace, m.cfg.Embedding.Concurrency
	remote.Endpoint.KeyEnv = entry.CredentialEnv
	remote.Endpoint.Key = func() string { return os.Getenv(entry.CredentialEnv) }
	return remote
}
