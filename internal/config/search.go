package config

// Search tunes the code index.
type Search struct {
	// Vectors has code embedded as it is indexed. Unless it is configured, that
	// is done with a remote model and not with the built-in one.
	Vectors *bool `toml:"vectors"`
	// MaxFileBytes is the size past which a file is skipped.
	MaxFileBytes int `toml:"max_file_bytes"`
}

func defaultSearch() Search { return Search{MaxFileBytes: 1 << 20} }

func (s Search) validate() error {
	const least, most = 1 << 10, 16 << 20
	if s.MaxFileBytes < least || s.MaxFileBytes > most {
		return invalid("search.max_file_bytes", "is %d, and must be from %d to %d", s.MaxFileBytes, least, most)
	}
	return nil
}
