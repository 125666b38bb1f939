package config

// Indexing governs bulk embedding through a remote provider.
type Indexing struct {
	Enabled   bool   `toml:"enabled"`
	Admission string `toml:"admission"`
	Catalog   string `toml:"catalog"`
	Manifest  string `toml:"manifest"`
	Evidence  string `toml:"evidence"`
}

func defaultIndexing() Indexing { return Indexing{Admission: "evidence", Catalog: "catalog.yaml"} }

func (i Indexing) validate() error { return nil }
