package admission

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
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

// Effective hashes the settings that this process runs with. Whole sections are
// hashed, so a setting added to one is covered without a change here. The two
// switches are left out: they say whether anything is sent, not what.
func Effective(cfg *config.Config, entry Entry, build Build) Digests {
	embedding := cfg.Embedding
	embedding.Enabled = false
	return Digests{
		"scope":      Digest(asSet(cfg.Indexing.Repos)),
		"never_send": Digest(asSet(cfg.Privacy.Patterns())),
		"storage":    Digest(cfg.Store.DSN == ""),
		"recall":     Digest(cfg.Recall),
		"embedding":  Digest(embedding),
		"endpoint":   Digest(embedding.BaseURL),
		"catalog":    Digest(entry),
		"review":     Digest(cfg.Review),
		"prompt":     Digest(build.Prompt),
		"importer":   Digest(build.Importer),
		"scorer":     Digest(build.Scorer),
		"scrubber":   Digest(build.Scrubber),
		"ranking":    Digest(build.Ranking),
	}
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
func Digest(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		// Only a number that is not finite: it equals no digest of a real value.
		data = []byte(err.Error())
	}
	return digestBytes(data)
}

func digestBytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
