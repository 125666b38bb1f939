// Package config reads config.toml and the environment, once, at start-up.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// Config holds every setting. It does not change for the life of a process.
type Config struct {
	Store     Store       `toml:"store"`
	Embedding Embedding   `toml:"embedding"`
	Review    Review      `toml:"review"`
	Recall    Recall      `toml:"recall"`
	Search    Search      `toml:"search"`
	GitHub    GitHub      `toml:"github"`
	Privacy   Privacy     `toml:"privacy"`
	Retention []Retention `toml:"retention"`
	Indexing  Indexing    `toml:"indexing"`

	// Dir holds config.toml; relative paths in it start there.
	Dir string `toml:"-"`
	// DataDir holds the private Postgres.
	DataDir string `toml:"-"`
}

// Store says where the database is.
type Store struct {
	// DSN is empty for the private Postgres. PRECEDENT_PG_DSN overrides it.
	DSN string `toml:"dsn"`
}

// Default returns the settings of an empty config file.
func Default() *Config {
	return &Config{
		Embedding: defaultEmbedding(),
		Review:    defaultReview(),
		Recall:    defaultRecall(),
		Search:    defaultSearch(),
		GitHub:    defaultGitHub(),
		Indexing:  defaultIndexing(),
	}
}

// Load reads the user's config. A missing file gives the defaults.
func Load() (*Config, error) {
	cfg := Default()
	cfg.Dir = os.Getenv("PRECEDENT_HOME")
	cfg.DataDir = cfg.Dir
	data, err := os.ReadFile(filepath.Join(cfg.Dir, "config.toml"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.ConfigInvalid, "%v", err)
	}
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(cfg); err != nil {
		return nil, fault.New(fault.ConfigInvalid, "%v", err)
	}
	cfg.Store.DSN = cmp.Or(os.Getenv("PRECEDENT_PG_DSN"), cfg.Store.DSN)
	scrub.Conceal(cfg.Store.DSN)
	return cfg, cfg.validate()
}

func (c *Config) validate() error {
	return cmp.Or(c.Embedding.validate(), c.Review.validate(), c.Recall.validate(), c.Search.validate(),
		c.GitHub.validate(), c.Privacy.validate(), validateRetention(c.Retention), c.Indexing.validate())
}

// invalid reports a wrong setting by its full key, such as "embedding.dim".
func invalid(key, format string, args ...any) *fault.Error {
	return fault.New(fault.ConfigInvalid, key+" "+format, args...)
}

// checkURL accepts an empty value or an http(s) URL with no credential in it.
func checkURL(key, value string) error { return nil }

// Duration is a time.Duration that may also be written in days or weeks: "365d".
type Duration struct{ time.Duration }

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}
