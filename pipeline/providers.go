package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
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

// embedder returns a metered embedder for the repo. Bulk work is always in the
// configured space. So is the rest, except while the repo is being re-embedded:
// its old space serves until the new one is complete.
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

func (p *Pipeline) spaceFor(ctx context.Context, repo store.Repo, purpose purpose) (store.Space, error) {
	space := p.configuredSpace()
	stored, err := p.store.Spaces(ctx, repo)
	switch move := stored.Move; {
	case err != nil:
		return space, err
	case move != nil && !move.Finished && purpose != purposeBulk:
		// The same space may have a newer address in the settings.
		if move.Source.Key != space.Key {
			space = move.Source
		}
		return space, nil
	case stored.Dim != 0 && stored.Dim != space.Dim:
		return space, fault.New(fault.StoreDimMismatch, "the database holds vectors of %d dimensions, and [embedding] gives %d", stored.Dim, space.Dim).
			WithHint("put the setting back, or run `precedent reembed` to change the dimension on purpose")
	case move != nil && move.Finished && move.Source.Key == space.Key && move.Target != space.Key:
		return space, fault.New(fault.StoreDimMismatch, "%s has moved from %s, which [embedding] still names, to %s", repo.Name, space.Key, move.Target).
			WithHint("restart any worker whose settings are out of date, or run `precedent reembed` to move back")
	case purpose == purposeRecall:
		return space, nil
	}
	return space, p.store.RecordSpace(ctx, space, false)
}

func (p *Pipeline) configuredSpace() store.Space {
	cfg := p.cfg.Embedding
	if cfg.Local() {
		space := embed.NewLocal(cfg.Dim).Space()
		return store.Space{Key: space.Key, Dim: space.Dim, Provider: cfg.Provider}
	}
	// A new port or path is taken for the same server, and a new host is not.
	host := strings.ToLower(serverOf(cfg.BaseURL).Hostname())
	if net.ParseIP(host).IsLoopback() {
		host = "localhost"
	}
	return store.Space{
		Key: fmt.Sprintf("%s@%s/%d", cfg.Model, cmp.Or(cfg.Space, host), cfg.RemoteDim()), Dim: cfg.RemoteDim(),
		Provider: cfg.Provider, Model: cfg.Model, BaseURL: cfg.BaseURL, AskDim: cfg.Dim != 0,
	}
}

// serverOf keeps the scheme, host and port of a base URL.
func serverOf(baseURL string) *url.URL {
	u, err := url.Parse(cmp.Or(baseURL, provider.OpenAI))
	if err != nil {
		return &url.URL{}
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}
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
