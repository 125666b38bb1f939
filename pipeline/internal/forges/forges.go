// Package forges gives each configured forge its adapter.
package forges

import (
	"net/http"
	"os"
	"sync"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
	"precedent/pipeline/internal/forge/gitea"
	"precedent/pipeline/internal/forge/github"
	"precedent/pipeline/internal/forge/gitlab"
)

// Set holds a process's one client for each forge. A client is built on first
// use, so no credential is read before then.
type Set struct {
	cfg *config.Config

	mu      sync.Mutex
	clients map[string]*forge.Client
}

// New returns the set of the forges in cfg.
func New(cfg *config.Config) *Set { return &Set{cfg: cfg, clients: map[string]*forge.Client{}} }

// Of returns the client of the forge that a repo is on.
func (s *Set) Of(repo string) (*forge.Client, error) {
	f, err := s.cfg.ForgeOf(repo)
	if err != nil {
		return nil, err
	}
	return s.Client(f)
}

// Client returns the client of a forge.
func (s *Set) Client(f config.Forge) (*forge.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clients[f.Name] == nil {
		scrub.Conceal(f.Token())
		adapter, err := s.connect(forge.Site{Forge: f, Credential: f.Token(), Privacy: s.cfg.Privacy})
		if err != nil {
			return nil, err
		}
		s.clients[f.Name] = forge.NewClient(adapter, f.WriteInterval.Duration)
	}
	return s.clients[f.Name], nil
}

func (s *Set) connect(site forge.Site) (forge.Adapter, error) {
	switch site.Kind {
	case config.KindGitLab:
		return gitlab.New(site)
	case config.KindGitea:
		return gitea.New(site)
	}
	cfg := s.cfg.GitHub
	if site.Name != "" || cfg.AppID == 0 {
		return github.New(github.Options{Site: site})
	}
	key := []byte(cfg.AppKey())
	if len(key) == 0 {
		var err error
		if key, err = os.ReadFile(s.cfg.Path(cfg.AppKeyFile)); err != nil {
			// The setting is not quoted: people paste the key itself into it.
			return nil, fault.New(fault.ConfigInvalid, "github.app_id is set, but the App's private key cannot be read").WithCause(err).
				WithHint("name its .pem file in github.app_key_file, or put its text in PRECEDENT_GITHUB_APP_KEY")
		}
	}
	return github.New(github.Options{Site: site, AppID: cfg.AppID, AppKey: key})
}

// ReadDelivery checks that a webhook's request knows the secret, which must not be empty, and reads it.
func ReadDelivery(f config.Forge, secret string, header http.Header, body []byte) (forge.Delivery, error) {
	read := github.ReadDelivery
	switch f.Kind {
	case config.KindGitLab:
		read = gitlab.ReadDelivery
	case config.KindGitea:
		read = gitea.ReadDelivery
	}
	return read(forge.Site{Forge: f}, secret, header, body)
}
