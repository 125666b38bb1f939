package pipeline

import (
	"os"
	"sync"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/github"
)

type forges struct {
	mu     sync.Mutex
	client *forge.Client
}

// forge returns the process's one GitHub client, which spaces all its writes.
func (p *Pipeline) forge() (*forge.Client, error) {
	p.forges.mu.Lock()
	defer p.forges.mu.Unlock()
	if p.forges.client != nil {
		return p.forges.client, nil
	}
	key, err := p.appKey()
	if err != nil {
		return nil, err
	}
	cfg := p.cfg.GitHub
	scrub.Conceal(cfg.Token())
	adapter, err := github.New(github.Options{
		APIURL: cfg.APIURL, Token: cfg.Token(), AppID: cfg.AppID, AppKey: key,
		TrustStrangers: cfg.TrustStrangers, Withholds: p.cfg.Privacy.Withholds,
	})
	if err != nil {
		return nil, err
	}
	p.forges.client = forge.NewClient(adapter, cfg.WriteInterval.Duration)
	return p.forges.client, nil
}

func (p *Pipeline) appKey() ([]byte, error) {
	cfg := p.cfg.GitHub
	if cfg.AppID == 0 || cfg.AppKey() != "" {
		return []byte(cfg.AppKey()), nil
	}
	key, err := os.ReadFile(p.cfg.Path(cfg.AppKeyFile))
	if err != nil {
		// The setting is not quoted: people paste the key itself into it.
		return nil, fault.New(fault.ConfigInvalid, "github.app_id is set, but the App's private key cannot be read").WithCause(err).
			WithHint("name its .pem file in github.app_key_file, or put its text in PRECEDENT_GITHUB_APP_KEY")
	}
	return key, nil
}
