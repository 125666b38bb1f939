package config

// Embedding says how code becomes vectors. Memory is off until Enabled.
type Embedding struct {
	Enabled  bool   `toml:"enabled"`
	Provider string `toml:"provider"`
	Model    string `toml:"model"`
	Dim      int    `toml:"dim"` // 0 when not configured
	BaseURL  string `toml:"base_url"`
}

func defaultEmbedding() Embedding {
	return Embedding{Provider: "openai", Model: "text-embedding-3-small"}
}

// Local reports whether the built-in embedder is chosen.
func (e Embedding) Local() bool { return e.Provider == "local" }

func (e Embedding) validate() error { return checkURL("embedding.base_url", e.BaseURL) }
