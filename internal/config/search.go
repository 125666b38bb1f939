package config

// Search tunes the code index.
type Search struct {
	// Vectors is nil when not configured: see Config.CodeVectors.
	Vectors *bool `toml:"vectors"`
	// MaxFileBytes is the size past which a file is skipped.
	MaxFileBytes int `toml:"max_file_bytes"`
}

func defaultSearch() Search { return Search{MaxFileBytes: 1 << 20} }

// CodeVectors reports whether code is embedded as it is indexed. The built-in
// embedder does so only if asked: it knows spelling, which text search has
// already ranked better.
func (c *Config) CodeVectors() bool {
	if c.Search.Vectors != nil {
		return c.Embedding.Enabled && *c.Search.Vectors
	}
	return c.Embedding.Enabled && !c.Embedding.Local()
}

func (s Search) validate() error {
	const least, most = 1 << 10, 16 << 20
	if s.MaxFileBytes < least || s.MaxFileBytes > most {
		return invalid("search.max_file_bytes", "is %d, and must be from %d to %d", s.MaxFileBytes, least, most)
	}
	return nil
}
