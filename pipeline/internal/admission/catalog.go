// Package admission decides whether a repo's code may go to a remote provider
// in bulk. It reads the catalog, the manifest and the evidence, and never a
// credential.
package admission

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"precedent/internal/config"
	"precedent/internal/fault"
)

// EgressRevision names the policy for what leaves the machine: text is scrubbed
// and never-send files stay. It is raised when that policy lets more out, so
// that an operator has to agree to it anew.
const EgressRevision = "egress-1"

// transport is the only provider that bulk embedding speaks to.
const transport = "openai"

// Entry is the catalog's one configuration.
type Entry struct {
	// CredentialEnv names the variable that holds the key.
	CredentialEnv       string  `json:"credential_env"`
	Provider            string  `json:"provider"`
	Model               string  `json:"model"`
	ModelRevision       string  `json:"model_revision"`
	Dimensions          int     `json:"dimensions"`
	USDPerMillionTokens float64 `json:"usd_per_million_tokens"`
	PricingRevision     string  `json:"pricing_revision"`
	EgressRevision      string  `json:"egress_revision"`
	Residency           string  `json:"residency"`
	MaxTokensPerRequest int     `json:"max_tokens_per_request"`
	MaxUSDPerDay        float64 `json:"max_usd_per_day"`
	// MaxUSDPerRepoPerDay is 0 when one repo may use the whole day's ceiling.
	MaxUSDPerRepoPerDay float64 `json:"max_usd_per_repo_per_day"`
}

// field is one key of an entry.
type field struct {
	key      string
	into     any // *string, *int or *float64
	meaning  string
	optional bool
}

func (e *Entry) fields() []field {
	return []field{
		{key: "credential_env", into: &e.CredentialEnv, meaning: "the name of the variable that holds the key"},
		{key: "provider", into: &e.Provider, meaning: transport},
		{key: "model", into: &e.Model, meaning: "the same as embedding.model"},
		{key: "model_revision", into: &e.ModelRevision, meaning: "your label for the model's version"},
		{key: "dimensions", into: &e.Dimensions, meaning: "the same as embedding.dim"},
		{key: "usd_per_million_tokens", into: &e.USDPerMillionTokens, meaning: "the provider's price"},
		{key: "pricing_revision", into: &e.PricingRevision, meaning: "your label for when you checked the price"},
		{key: "egress_revision", into: &e.EgressRevision, meaning: EgressRevision},
		{key: "residency", into: &e.Residency, meaning: "the provider that may hold your code"},
		{key: "max_tokens_per_request", into: &e.MaxTokensPerRequest, meaning: "the most that one request may carry"},
		{key: "max_usd_per_day", into: &e.MaxUSDPerDay, meaning: "the daily ceiling, across all workers"},
		{key: "max_usd_per_repo_per_day", into: &e.MaxUSDPerRepoPerDay, meaning: "one repo's share of it", optional: true},
	}
}

// set never quotes the value: a key pasted in the wrong place must not be shown.
func (f field) set(value string) (problem string) {
	switch into := f.into.(type) {
	case *string:
		*into = value
	case *int:
		n, err := strconv.Atoi(strings.ReplaceAll(value, "_", ""))
		if err != nil || n <= 0 {
			return "must be a whole number above zero, in digits alone"
		}
		*into = n
	case *float64:
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || !(n >= 0) || math.IsInf(n, 0) {
			return "must be an amount such as 0.02: a decimal point, no sign and no currency"
		}
		if n == 0 && f.optional {
			return "must be above zero, or left out"
		}
		*into = n
	}
	return ""
}

const maxCatalogBytes = 64 << 10

// LoadCatalog returns the catalog's one entry, if it is complete and agrees
// with the [embedding] settings.
func LoadCatalog(path string, embedding config.Embedding) (Entry, error) {
	text, problem := readCatalog(path)
	if problem != "" {
		return Entry{}, fault.New(fault.CatalogInvalid, "the catalog %s %s", path, problem).WithHint("%s", template())
	}
	entry, err := parseCatalog(text)
	if err == nil {
		err = cmp.Or(entry.check(), entry.agrees(embedding))
	}
	if err != nil {
		err.Message = fmt.Sprintf("the catalog %s: %s", path, err.Message)
		return Entry{}, err
	}
	return entry, nil
}

// template lists the keys, and leaves every choice to the operator.
func template() string {
	var b strings.Builder
	b.WriteString("the catalog needs exactly one entry (see docs/bulk-indexing.md):\nconfigurations:")
	lead := "  - "
	for _, f := range new(Entry).fields() {
		if !f.optional {
			fmt.Fprintf(&b, "\n%s%-24s # %s", lead, f.key+":", f.meaning)
			lead = "    "
		}
	}
	return b.String()
}

func badCatalog(format string, args ...any) *fault.Error {
	return fault.New(fault.CatalogInvalid, format, args...)
}

// minTokensPerRequest leaves room for a few lines of code.
const minTokensPerRequest = 256

// otherSecrets are precedent's own, and are not for an embedding provider.
var otherSecrets = []string{"GITHUB_TOKEN", "PRECEDENT_API_TOKEN", "PRECEDENT_PG_DSN", "PRECEDENT_WEBHOOK_SECRET"}

func (e Entry) check() *fault.Error {
	switch {
	case !isVariableName(e.CredentialEnv):
		return badCatalog("credential_env is not the name of an environment variable").
			WithHint("give a name in capitals, such as PRECEDENT_EMBED_API_KEY; the key itself never goes in a file")
	case slices.Contains(otherSecrets, e.CredentialEnv):
		return badCatalog("credential_env names %s, which must not be sent to a provider", e.CredentialEnv).
			WithHint("name the variable that holds the provider's key, such as PRECEDENT_EMBED_API_KEY")
	case e.Provider != transport:
		return badCatalog("provider must be %s", transport).
			WithHint("%s stands for any OpenAI-compatible endpoint; the local embedder needs no catalog", transport)
	case e.EgressRevision != EgressRevision:
		return badCatalog("egress_revision is not %s, the scrubbing and never-send policy of this release", EgressRevision).
			WithHint("read what leaves the machine in docs/privacy.md, then set egress_revision: %s", EgressRevision)
	case e.Residency != e.Provider:
		return badCatalog("residency does not name the provider in use, %s", e.Provider).
			WithHint("if your code may be sent there, set residency: %s", e.Provider)
	case e.MaxTokensPerRequest < minTokensPerRequest:
		return badCatalog("max_tokens_per_request is too small for one piece of code").
			WithHint("set it to at least %d", minTokensPerRequest)
	case e.MaxUSDPerDay == 0:
		return badCatalog("max_usd_per_day must be above zero").
			WithHint("to stop bulk embedding, set indexing.enabled = false")
	case e.MaxUSDPerRepoPerDay > e.MaxUSDPerDay:
		return badCatalog("max_usd_per_repo_per_day is above max_usd_per_day").
			WithHint("lower it, or leave it out to let one repo use the whole ceiling")
	}
	return nil
}

func (e Entry) agrees(embedding config.Embedding) *fault.Error {
	const mend = "make the catalog and [embedding] in config.toml agree"
	switch {
	case e.Provider != embedding.Provider:
		return badCatalog("provider is %s, but embedding.provider is %s", e.Provider, embedding.Provider).WithHint(mend)
	case e.Model != embedding.Model:
		return badCatalog("model differs from embedding.model, which is %s", embedding.Model).WithHint(mend)
	case e.Dimensions != embedding.RemoteDim():
		return badCatalog("dimensions is %d, but embedding.dim is %d", e.Dimensions, embedding.RemoteDim()).WithHint(mend)
	}
	return nil
}

func isVariableName(s string) bool {
	return s != "" && (s[0] < '0' || s[0] > '9') && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
}
