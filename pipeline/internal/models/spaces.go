package models

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"precedent/internal/fault"
	"precedent/pipeline/internal/embed"
	"precedent/pipeline/internal/provider"
	"precedent/store"
)

// SpaceFor returns the space, which is a model and a dimension, that the repo
// uses for the purpose. A space that is about to be written to is recorded, so
// that it can still be queried after the settings have changed.
func (m *Models) SpaceFor(ctx context.Context, repo store.Repo, purpose Purpose) (store.Space, error) {
	stored, err := m.store.Spaces(ctx, repo)
	if err != nil {
		return store.Space{}, err
	}
	space, err := m.ChooseSpace(repo, stored, purpose)
	if err != nil || purpose == Recall || space != m.ConfiguredSpace() {
		return space, err
	}
	return space, m.store.RecordSpace(ctx, space, false)
}

// ChooseSpace gives the configured space, except while the repo is being
// re-embedded: its old space then serves all but bulk work.
func (m *Models) ChooseSpace(repo store.Repo, stored store.Spaces, purpose Purpose) (store.Space, error) {
	space := m.ConfiguredSpace()
	switch move := stored.Move; {
	case move != nil && !move.Finished && purpose != Bulk:
		// For the same space, the settings have the newer address.
		if move.Source.Key != space.Key {
			space = move.Source
		}
	case stored.Dim != 0 && stored.Dim != space.Dim:
		return space, fault.New(fault.StoreDimMismatch, "the database holds vectors of %d dimensions, and [embedding] gives %d", stored.Dim, space.Dim).
			WithHint("put the setting back, or run `precedent reembed` to change the dimension on purpose")
	case move != nil && move.Finished && move.Source.Key == space.Key && move.Target != space.Key:
		return space, fault.New(fault.StoreDimMismatch, "%s has moved from %s, which [embedding] still names, to %s", repo.Name, space.Key, move.Target).
			WithHint("restart any worker whose settings are out of date, or run `precedent reembed` to move back")
	}
	return space, nil
}

// ConfiguredSpace returns the space that [embedding] names.
func (m *Models) ConfiguredSpace() store.Space {
	cfg := m.cfg.Embedding
	if cfg.Local() {
		space := embed.NewLocal(cfg.Dim).Space()
		return store.Space{Key: space.Key, Dim: space.Dim, Provider: cfg.Provider}
	}
	// A new port or path is taken for the same server, and a new host is not.
	host := strings.ToLower(ServerOf(cfg.BaseURL).Hostname())
	if net.ParseIP(host).IsLoopback() {
		host = "localhost"
	}
	return store.Space{
		Key: fmt.Sprintf("%s@%s/%d", cfg.Model, cmp.Or(cfg.Space, host), cfg.RemoteDim()), Dim: cfg.RemoteDim(),
		Provider: cfg.Provider, Model: cfg.Model, BaseURL: cfg.BaseURL, AskDim: cfg.Dim != 0,
	}
}

// ServerOf keeps the scheme, host and port of a base URL.
func ServerOf(baseURL string) *url.URL {
	u, err := url.Parse(cmp.Or(baseURL, provider.OpenAI))
	if err != nil {
		return &url.URL{}
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}
}
