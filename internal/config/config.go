// Package config reads config.toml and the environment, once, at start-up.
package config

import (
	"cmp"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"precedent/internal/fault"
	"precedent/internal/scrub"
)

// FileName is the config file's name in Config.Dir.
const FileName = "config.toml"

// credentialVariables hold precedent's own secrets.
var credentialVariables = []string{
	"PRECEDENT_EMBED_API_KEY", "PRECEDENT_LLM_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN",
	"PRECEDENT_API_TOKEN", "PRECEDENT_WEBHOOK_SECRET", "PGPASSWORD", "PRECEDENT_PG_DSN",
	"PRECEDENT_OLD_EMBED_API_KEY", "PRECEDENT_GITHUB_APP_KEY",
}

// Config holds every setting. It does not change for the life of a process.
type Config struct {
	Store     Store       `toml:"store"`
	Embedding Embedding   `toml:"embedding"`
	Review    Review      `toml:"review"`
	Recall    Recall      `toml:"recall"`
	Rules     Rules       `toml:"rules"`
	Search    Search      `toml:"search"`
	GitHub    GitHub      `toml:"github"`
	Forges    []Forge     `toml:"forge"`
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

// Load reads the user's config. A missing file gives the defaults. From here
// on, the scrubber removes precedent's own credentials from any text.
func Load() (*Config, error) {
	for _, name := range credentialVariables {
		scrub.Conceal(strings.TrimSpace(os.Getenv(name)))
	}
	dir, dataDir, err := Dirs()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, FileName)
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := Parse(text)
	if err != nil {
		wrong := fault.From(err)
		wrong.Message = path + ": " + wrong.Message
		return nil, wrong
	}
	cfg.Dir, cfg.DataDir = dir, dataDir
	cfg.Store.DSN = cmp.Or(strings.TrimSpace(os.Getenv("PRECEDENT_PG_DSN")), cfg.Store.DSN)
	return cfg, nil
}

// Parse reads and checks the text of a config file.
func Parse(text string) (*Config, error) {
	cfg := Default()
	if err := decode(text, cfg); err != nil {
		return nil, err
	}
	cfg.Store.DSN = strings.TrimSpace(cfg.Store.DSN)
	scrub.Conceal(cfg.Store.DSN)
	if err := cmp.Or(cfg.validate(), cfg.Rules.validate(cfg.Review, text)); err != nil {
		return nil, err
	}
	for _, f := range cfg.Forges {
		scrub.Conceal(f.Token(), f.WebhookSecret())
	}
	return cfg, nil
}

// Dirs returns the absolute folders of the config and of the data. They need
// not exist.
func Dirs() (dir, dataDir string, err error) {
	home := userHome()
	if chosen := os.Getenv("PRECEDENT_HOME"); chosen != "" {
		// An environment file leaves the tilde as it is.
		if rest, ok := strings.CutPrefix(chosen, "~/"); ok && home != "" {
			chosen = filepath.Join(home, rest)
		}
		chosen, err = filepath.Abs(chosen)
		return chosen, chosen, err
	}
	dir, dataDir = usualDir("XDG_CONFIG_HOME", home, ".config"), usualDir("XDG_DATA_HOME", home, ".local/share")
	if !filepath.IsAbs(dir) || !filepath.IsAbs(dataDir) {
		return "", "", fault.New(fault.ConfigInvalid, "this user has no home folder").
			WithHint("set PRECEDENT_HOME to a folder for precedent's config and data")
	}
	return dir, dataDir, nil
}

// userHome asks the system when HOME is unset, as it is for many services.
func userHome() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
}

// usualDir follows the XDG rules, under which a relative path counts as unset.
func usualDir(variable, home, fallback string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "precedent")
	}
	if runtime.GOOS == "darwin" {
		fallback = "Library/Application Support"
	}
	return filepath.Join(home, fallback, "precedent")
}

func (c *Config) validate() error {
	return cmp.Or(c.Embedding.validate(), c.Review.validate(), c.Recall.validate(), c.Search.validate(),
		c.GitHub.validate(), c.validateForges(), c.Privacy.validate(), validateRetention(c.Retention), c.Indexing.validate())
}

// invalid reports a wrong setting by its full key, such as "embedding.dim".
func invalid(key, format string, args ...any) *fault.Error {
	return fault.New(fault.ConfigInvalid, key+" "+format, args...)
}

// checkURL accepts an empty value or an http(s) URL with no credential in it.
// Base URLs are logged, so it refuses every part in which a key could hide,
// and never quotes a value that it refuses.
func checkURL(key, value string) error {
	if value == "" {
		return nil
	}
	u, err := url.Parse(value)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "", strings.Contains(value, " "):
		return invalid(key, "is not an http or https URL").WithHint("write it in full, like https://example.com/v1")
	case u.User != nil:
		return invalid(key, "holds a user name or a password").WithHint(credentialsHint)
	case strings.ContainsAny(value, "?#"):
		return invalid(key, "has a query or a fragment").WithHint("end it before the ? or the #; " + credentialsHint)
	}
	return nil
}

const credentialsHint = "keys are read from the environment: PRECEDENT_EMBED_API_KEY, PRECEDENT_LLM_API_KEY or OPENAI_API_KEY, GITHUB_TOKEN, and the variable that a forge's token_env names"
