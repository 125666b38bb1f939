package config

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// Privacy says which files stay on this machine.
type Privacy struct {
	// NeverSend holds globs, read as in .gitignore but without regard to case:
	// one with no slash matches at any depth, and a folder covers all below it.
	NeverSend []string `toml:"never_send"`
}

// credentialFiles exist to hold secrets, so scrubbing them is not enough.
var credentialFiles = []string{
	".env", ".env.*", "*.env", ".envrc",
	"*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.keytab", "*.kdbx",
	"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".gnupg",
	".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".vault-token", ".dockercfg",
	"**/.aws/credentials", "**/.docker/config.json", "**/.kube/config", "kubeconfig.yaml", "*.kubeconfig",
	"credentials.json", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml",
	"*.tfstate", "*.tfstate.backup", "*.tfvars",
}

// Patterns lists the built-in globs, then the configured ones.
func (p Privacy) Patterns() []string { return slices.Concat(credentialFiles, p.NeverSend) }

// Withholds reports whether the file at name must never reach a provider.
func (p Privacy) Withholds(name string) bool {
	// This runs for every candidate of a recall, and few names hold any of the words.
	lower := strings.ToLower(name)
	suspect := slices.ContainsFunc(credentialWords(), func(word string) bool { return strings.Contains(lower, word) })
	return suspect && Covers(credentialFiles, name) || Covers(p.NeverSend, name)
}

// credentialWords holds, for each of credentialFiles, a word that any file which it covers has in its name.
var credentialWords = sync.OnceValue(func() (words []string) {
	for _, glob := range credentialFiles {
		words = append(words, strings.Trim(path.Base(glob), "*"))
	}
	return words
})

// Covers reports whether any of the globs, read as those of NeverSend are, matches a file.
func Covers(globs []string, name string) bool {
	if len(globs) == 0 {
		return false
	}
	name = path.Clean("/" + strings.ToLower(strings.ReplaceAll(name, `\`, "/")))[1:]
	return slices.ContainsFunc(globs, func(pattern string) bool { return globCovers(strings.ToLower(pattern), name) })
}

// ValidGlob reports whether Covers can read a pattern.
func ValidGlob(pattern string) bool {
	return strings.Trim(pattern, "/ ") != "" && pattern[0] != '!' && doublestar.ValidatePattern(pattern)
}

// globCovers reports whether pattern matches name or a folder that holds it.
func globCovers(pattern, name string) bool {
	pattern = strings.TrimSuffix(pattern, "/")
	anyDepth := !strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
	// Most globs are a word between stars, and this runs for every finding of a backfill.
	if word := strings.Trim(pattern, "*/"); !strings.Contains(name, word) && !strings.ContainsAny(word, `*?[{\`) {
		return false
	}
	for name != "" {
		dir, base := path.Split(name)
		if anyDepth {
			name = base
		}
		if doublestar.MatchUnvalidated(pattern, name) {
			return true
		}
		name = strings.TrimSuffix(dir, "/")
	}
	return false
}

func (p Privacy) validate() error {
	for _, pattern := range p.NeverSend {
		if !ValidGlob(pattern) {
			return invalid("privacy.never_send", "has %q, which is not a glob", pattern).
				WithHint(`write globs such as "*.sql" or "internal/billing/**"; none can be negated`)
		}
	}
	return nil
}
