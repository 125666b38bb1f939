package admission

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"precedent/internal/config"
)

// Build holds the revisions, compiled into the binary, of the code that an
// evaluation measures.
type Build struct {
	Scorer, Scrubber, Ranking, Prompt, Importer string
	// Release is the full commit that was built, or empty if that is unknown.
	Release string
}

// Digests holds a hash of each group of settings, so that a mismatch has a name.
type Digests map[string]string

// groups words each digest for a refusal.
var groups = map[string]string{
	"scope":      "indexing.repos",
	"never_send": "the never-send rules",
	"storage":    "the storage mode (private Postgres or your own)",
	"recall":     "the [recall] settings",
	"embedding":  "the [embedding] settings",
	"endpoint":   "embedding.base_url",
	"catalog":    "the catalog's entry",
	"review":     "the [review] settings",
	"prompt":     "this release's prompt",
	"importer":   "this release's history importer",
	"scorer":     "this release's scorer",
	"scrubber":   "this release's scrubber",
	"ranking":    "this release's ranking",
}

// The first release hashed these fields of each section, in this order.
const (
	firstRecall    = "MinConfidence MaxPrecedents MaxTokens Timeout"
	firstEmbedding = "Enabled Provider Model Dim BaseURL Space BatchSize Timeout USDPerMillionTokens RecallMaxUSDPerDay WriteMaxUSDPerDay"
	firstReview    = "Model BaseURL MaxInputTokens MaxOutputTokens Timeout USDPerMillionInputTokens USDPerMillionOutputTokens MaxUSDPerDay"
)

// Effective hashes the settings that this process runs with. The two switches
// are left out: they say whether anything is sent, not what.
func Effective(cfg *config.Config, entry Entry, build Build) Digests {
	defaults := config.Default()
	embedding := cfg.Embedding
	embedding.Enabled = false
	return Digests{
		"scope":      Digest(asSet(cfg.Indexing.Repos)),
		"never_send": Digest(asSet(cfg.Privacy.Patterns())),
		"storage":    Digest(cfg.Store.DSN == ""),
		"recall":     digestSection(cfg.Recall, defaults.Recall, firstRecall),
		"embedding":  digestSection(embedding, defaults.Embedding, firstEmbedding),
		"endpoint":   Digest(embedding.BaseURL),
		"catalog":    Digest(entry),
		"review":     digestSection(cfg.Review, defaults.Review, firstReview),
		"prompt":     Digest(build.Prompt),
		"importer":   Digest(build.Importer),
		"scorer":     Digest(build.Scorer),
		"scrubber":   Digest(build.Scrubber),
		"ranking":    Digest(build.Ranking),
	}
}

// digestSection hashes a section of the config. A setting newer than the first
// release counts only when it differs from its default, so an upgrade withdraws
// no admission, and using the new setting does.
func digestSection[T any](section, defaults T, first string) string {
	value, unset := reflect.ValueOf(section), reflect.ValueOf(defaults)
	names := strings.Fields(first)
	for field := range value.Type().Fields() {
		isNew := field.IsExported() && !slices.Contains(names, field.Name)
		if isNew && !reflect.DeepEqual(value.FieldByIndex(field.Index).Interface(), unset.FieldByIndex(field.Index).Interface()) {
			names = append(names, field.Name)
		}
	}
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = fmt.Sprintf("%q:%s", name, marshal(value.FieldByName(name).Interface()))
	}
	return digestBytes([]byte("{" + strings.Join(members, ",") + "}"))
}

func asSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// changedFrom words the groups in which other differs, or returns "".
func (d Digests) changedFrom(other Digests) string {
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if d[name] != other[name] {
			changed = append(changed, groups[name])
		}
	}
	if changed == nil && len(other) != len(d) {
		return "settings that this release does not know"
	}
	return strings.Join(changed, ", ")
}

// Digest hashes a value's JSON, so that a file's layout and line endings do not count.
func Digest(value any) string { return digestBytes(marshal(value)) }

func marshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		// Only a number that is not finite: it equals no digest of a real value.
		return []byte(err.Error())
	}
	return data
}

func digestBytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
