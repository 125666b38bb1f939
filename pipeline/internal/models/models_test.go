package models

import (
	"testing"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/pipeline/internal/admission"
	"precedent/store"
)

func TestSpaceKeyChangesWithTheVectors(t *testing.T) {
	t.Parallel()
	key := func(adjust func(*config.Embedding)) string {
		cfg := config.Default()
		adjust(&cfg.Embedding)
		return New(cfg, nil, nil, admission.Build{}).ConfiguredSpace().Key
	}
	at := func(url string) string { return key(func(e *config.Embedding) { e.BaseURL = url }) }
	seen := map[string]bool{}
	for _, k := range []string{
		at(""), at("http://127.0.0.1:1/v1"), at("https://gateway.example/v1"),
		key(func(e *config.Embedding) { e.Model = "other" }),
		key(func(e *config.Embedding) { e.Dim = 256 }),
		key(func(e *config.Embedding) { e.Space = "retrained" }),
		key(func(e *config.Embedding) { e.Provider = "local" }),
		key(func(e *config.Embedding) { e.Provider, e.Dim = "local", 256 }),
	} {
		if seen[k] {
			t.Errorf("two spaces have the key %s", k)
		}
		seen[k] = true
	}
	for what, keys := range map[string][2]string{
		"the default":                       {at(""), "text-embedding-3-small@api.openai.com/1536"},
		"the default dimension spelled out": {key(func(e *config.Embedding) { e.Dim = 1536 }), at("")},
		"another port":                      {at("http://localhost:2/api/v1/"), at("http://[::1]:1/v1")},
		"a gateway that keeps the space":    {key(func(e *config.Embedding) { e.BaseURL, e.Space = "https://gateway.example/v1", "api.openai.com" }), at("")},
	} {
		if keys[0] != keys[1] {
			t.Errorf("%s: got %s, want %s", what, keys[0], keys[1])
		}
	}
}

func TestAdmissionNeedsPostgres(t *testing.T) {
	t.Parallel()
	cfg := config.Default()
	cfg.Indexing.Enabled, cfg.Indexing.Admission = true, config.AdmitByBudget
	_, err := New(cfg, nil, nil, admission.Build{}).Admitted(t.Context(), store.Repo{Name: "acme/shop"})
	if !fault.Is(err, fault.StoreUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestExtrasGoOnlyToTheConfiguredServer(t *testing.T) {
	t.Parallel()
	cfg := config.Default()
	cfg.Embedding.BaseURL, cfg.Embedding.Extra = "http://localhost:1/v1", &config.Extra{HeadersEnv: map[string]string{"api-key": "KEY"}}
	m := &Models{cfg: cfg}
	for url, want := range map[string]int{"http://localhost:1/v2": 1, "http://localhost:2/v1": 0} {
		if got := m.Remote(store.Repo{}, store.Space{BaseURL: url}, Account{}).Endpoint.Extra; len(got.HeadersEnv) != want {
			t.Errorf("%s gets %v", url, got)
		}
	}
}
