package pipeline

import (
	"cmp"
	"context"
	"os"
	"sync"

	"precedent/internal/fault"
	"precedent/pipeline/internal/admission"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/model"
	"precedent/pipeline/internal/provider"
	"precedent/store"
)

// providers is what a process has learned about the servers that it calls.
type providers struct {
	chat      model.Learned
	embedding sync.Map // of *embed.Learned, by the space's key
}

const (
	maxChatReplyBytes = 16 << 20
	// bytesPerElement allows for a vector in indented JSON at full precision.
	bytesPerElement = 64
	// oldKeyEnv holds the key of a server that a re-embedding is leaving.
	oldKeyEnv = "PRECEDENT_OLD_EMBED_API_KEY"
)

// chat returns the review model, with its calls charged to the repo.
func (p *Pipeline) chat(repo store.Repo) *model.Client {
	cfg := p.cfg.Review
	return &model.Client{
		Endpoint: provider.Endpoint{
			BaseURL: cfg.BaseURL, Section: "review", KeyEnv: "PRECEDENT_LLM_API_KEY", Key: cfg.APIKey,
			Timeout: cfg.Timeout.Duration, MaxReplyBytes: maxChatReplyBytes, Meter: p.meter(repo, p.account(purposeReview)),
		},
		Model: cfg.Model, MaxOutputTokens: cfg.MaxOutputTokens, Learned: &p.providers.chat,
	}
}

// embedder returns a metered embedder, in the space that the repo uses for the purpose.
func (p *Pipeline) embedder(ctx context.Context, repo store.Repo, purpose purpose) (embed.Embedder, error) {
	if !p.cfg.Embedding.Enabled {
		return nil, errEmbeddingOff()
	}
	var entry admission.Entry
	if purpose == purposeBulk && !p.cfg.Embedding.Local() {
		var err error
		if entry, err = p.admitted(ctx, repo); err != nil {
			return nil, err
		}
	}
	space, err := p.spaceFor(ctx, repo, purpose)
	switch {
	case err != nil:
		return nil, err
	case space.Provider == "local":
		return embed.NewLocal(space.Dim), nil
	case purpose != purposeBulk:
		return p.remote(repo, space, p.account(purpose)), nil
	}
	remote := p.bulkRemote(repo, entry)
	reserve := remote.Endpoint.Meter
	remote.Endpoint.Meter = func(ctx context.Context, bound provider.Tokens) (func(provider.Tokens), error) {
		if _, err := p.admitted(ctx, repo); err != nil {
			return nil, err
		}
		return reserve(ctx, bound)
	}
	return remote, nil
}

// trialEmbedder tries the configured model before it is admitted: under the
// catalog's ceilings, and leaving no trace but the repo's spending.
func (p *Pipeline) trialEmbedder(repo store.Repo) (embed.Embedder, error) {
	if p.cfg.Embedding.Local() {
		return embed.NewLocal(p.cfg.Embedding.Dim), nil
	}
	entry, err := p.catalogEntry()
	if err != nil {
		return nil, err
	}
	return p.bulkRemote(repo, entry), nil
}

func errEmbeddingOff() error {
	return fault.New(fault.EmbeddingOff, "memory is off").WithHint("set enabled = true under [embedding] in config.toml")
}

func (p *Pipeline) remote(repo store.Repo, space store.Space, a account) *embed.Remote {
	cfg := p.cfg.Embedding
	learned, _ := p.providers.embedding.LoadOrStore(space.Key, new(embed.Learned))
	remote := &embed.Remote{
		Endpoint: provider.Endpoint{
			BaseURL: space.BaseURL, Section: "embedding", KeyEnv: "PRECEDENT_EMBED_API_KEY", Key: cfg.APIKey,
			Timeout: cfg.Timeout.Duration, Meter: p.meter(repo, a),
			// Wide enough for a model of another width, so that it can be named.
			MaxReplyBytes: 1<<20 + int64(cfg.BatchSize)*int64(max(space.Dim, 4096))*bytesPerElement,
		},
		Model: space.Model, In: embed.Space{Key: space.Key, Dim: space.Dim}, AskDim: space.AskDim,
		BatchSize: cfg.BatchSize, Learned: learned.(*embed.Learned),
	}
	if *serverOf(space.BaseURL) != *serverOf(cfg.BaseURL) {
		// The configured key is the new server's, and must not go to the old one.
		remote.Endpoint.KeyEnv = oldKeyEnv
		remote.Endpoint.Key = func() string {
			if *serverOf(space.BaseURL) == *serverOf(provider.OpenAI) {
				return cmp.Or(os.Getenv(oldKeyEnv), os.Getenv("OPENAI_API_KEY"))
			}
			return os.Getenv(oldKeyEnv)
		}
	}
	return remote
}

// bulkRemote uses only the credential that the catalog names.
func (p *Pipeline) bulkRemote(repo store.Repo, entry admission.Entry) *embed.Remote {
	remote := p.remote(repo, p.configuredSpace(), bulkAccount(entry))
	remote.MaxRequestTokens = entry.MaxTokensPerRequest
	remote.Endpoint.KeyEnv = entry.CredentialEnv
	remote.Endpoint.Key = func() string { return os.Getenv(entry.CredentialEnv) }
	return remote
}
