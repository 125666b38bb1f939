package config

import (
	"cmp"
	"math"
	"os"
	"strings"
	"time"
)

// Embedding says how code becomes vectors. Memory is off until Enabled.
type Embedding struct {
	Enabled  bool   `toml:"enabled"`
	Provider string `toml:"provider"`
	Model    string `toml:"model"`
	Dim      int    `toml:"dim"` // 0 when not configured
	BaseURL  string `toml:"base_url"`
	// Space stands in for the endpoint's host when telling one model's vectors
	// from another's: the same name at another host may be another model.
	Space string `toml:"space"`

	// BatchSize bounds the texts of one request, and Timeout its time.
	BatchSize int      `toml:"batch_size"`
	Timeout   Duration `toml:"timeout"`
	// Concurrency bounds the requests that one process has in flight for bulk work.
	Concurrency int `toml:"concurrency"`

	// The price and ceilings of recall and of new findings; 0 is no ceiling.
	// Bulk work takes its own from the catalog.
	USDPerMillionTokens float64 `toml:"usd_per_million_tokens"`
	RecallMaxUSDPerDay  float64 `toml:"recall_max_usd_per_day"`
	WriteMaxUSDPerDay   float64 `toml:"write_max_usd_per_day"`

	Extra *Extra `toml:"extra"`
}

func defaultEmbedding() Embedding {
	return Embedding{Provider: "openai", Model: "text-embedding-3-small", BatchSize: 128, Concurrency: 16, Timeout: Duration{45 * time.Second}}
}

// Local reports whether the built-in embedder is chosen.
func (e Embedding) Local() bool { return e.Provider == "local" }

// RemoteDim is the width that a remote model's vectors must have.
func (e Embedding) RemoteDim() int { return cmp.Or(e.Dim, 1536) }

// APIKey is read from the environment at each use, and never kept.
func (Embedding) APIKey() string {
	return cmp.Or(os.Getenv("PRECEDENT_EMBED_API_KEY"), os.Getenv("OPENAI_API_KEY"))
}

// MaxEmbedConcurrency is the highest Concurrency.
const MaxEmbedConcurrency = 64

const (
	maxDim       = 16000 // what a pgvector column holds
	maxBatchSize = 2048  // OpenAI's limit
	// maxEmbedTimeout keeps a call inside one slice of bulk work.
	maxEmbedTimeout = 55 * time.Second
	// maxModelName keeps a space's key short enough to index.
	maxModelName = 200
)

func (e Embedding) validate() error {
	switch {
	case e.Provider != "openai" && !e.Local():
		return invalid("embedding.provider", "is %.40q", e.Provider).
			WithHint(`use "local", or "openai" with base_url for any compatible server, such as Ollama or vLLM`)
	case !e.Local() && strings.TrimSpace(e.Model) == "":
		return invalid("embedding.model", "is empty").WithHint("name the model as the server knows it")
	case len(e.Model) > maxModelName || strings.ContainsRune(e.Model, 0):
		return invalid("embedding.model", "must be a name of at most %d bytes", maxModelName)
	case len(e.Space) > maxModelName || strings.ContainsRune(e.Space, 0):
		return invalid("embedding.space", "must be a name of at most %d bytes", maxModelName)
	case e.Dim < 0 || e.Dim > maxDim:
		return invalid("embedding.dim", "must be from 1 to %d", maxDim)
	case e.BatchSize < 1 || e.BatchSize > maxBatchSize:
		return invalid("embedding.batch_size", "must be from 1 to %d", maxBatchSize)
	case e.Concurrency < 1 || e.Concurrency > MaxEmbedConcurrency:
		return invalid("embedding.concurrency", "must be from 1 to %d", MaxEmbedConcurrency)
	case e.Timeout.Duration <= 0 || e.Timeout.Duration > maxEmbedTimeout:
		return invalid("embedding.timeout", "must be above zero and at most %s", maxEmbedTimeout).
			WithHint("give a slow server less at a time, with embedding.batch_size")
	}
	return cmp.Or(
		checkUSD("embedding.usd_per_million_tokens", e.USDPerMillionTokens),
		e.checkCeiling("embedding.recall_max_usd_per_day", e.RecallMaxUSDPerDay),
		e.checkCeiling("embedding.write_max_usd_per_day", e.WriteMaxUSDPerDay),
		checkBaseURL("embedding.base_url", e.BaseURL), e.Extra.validate("embedding.extra"))
}

func (e Embedding) checkCeiling(key string, usd float64) error {
	if usd > 0 && e.USDPerMillionTokens == 0 && !e.Local() {
		return invalid(key, "cannot hold without a price").WithHint("set embedding.usd_per_million_tokens")
	}
	return checkUSD(key, usd)
}

func checkUSD(key string, usd float64) error {
	if !(usd >= 0) || math.IsInf(usd, 0) {
		return invalid(key, "must be an amount in US dollars, zero or more")
	}
	return nil
}
