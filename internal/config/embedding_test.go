package config

import (
	"strings"
	"testing"

	"precedent/internal/fault"
)

func TestWrongEmbeddingSettingIsNamed(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		`provider = "ollama"`, `model = " "`, `model = "` + strings.Repeat("m", 201) + `"`, `space = "\u0000"`,
		`dim = -1`, `dim = 16001`, `batch_size = 0`, `batch_size = 2049`, `timeout = "0s"`, `timeout = "2m"`,
		`usd_per_million_tokens = -1.0`, `usd_per_million_tokens = nan`, `usd_per_million_tokens = inf`,
		`recall_max_usd_per_day = 1.0`, `write_max_usd_per_day = 1.0`, `write_max_usd_per_day = -1.0`, `base_url = "localhost:11434"`,
	} {
		_, err := Parse("[embedding]\n" + setting)
		key, _, _ := strings.Cut(setting, " ")
		if !fault.Is(err, fault.ConfigInvalid) || !strings.Contains(err.Error(), "embedding."+key) {
			t.Errorf("%.40s: got %v", setting, err)
		}
	}
}

func TestEmbeddingKeyFallsBack(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "general")
	t.Setenv("PRECEDENT_EMBED_API_KEY", "")
	cfg := Default().Embedding
	if cfg.APIKey() != "general" || cfg.Enabled {
		t.Errorf("key %q, enabled %v", cfg.APIKey(), cfg.Enabled)
	}
	t.Setenv("PRECEDENT_EMBED_API_KEY", "own")
	if cfg.APIKey() != "own" {
		t.Errorf("key %q", cfg.APIKey())
	}
}
