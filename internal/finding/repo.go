package finding

import (
	"regexp"
	"strings"

	"precedent/internal/fault"
)

var repoName = regexp.MustCompile(`^[a-z0-9_.-]+/[a-z0-9_.-]+$`)

const maxRepoNameLen = 200

// RepoName checks an "owner/name" and returns it in lower case, the one
// spelling under which a repo is stored and compared.
func RepoName(name string) (string, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	owner, repo, _ := strings.Cut(lower, "/")
	// A part made of dots alone would change the meaning of an API path.
	if len(lower) > maxRepoNameLen || !repoName.MatchString(lower) ||
		strings.Trim(owner, ".") == "" || strings.Trim(repo, ".") == "" {
		return "", fault.New(fault.Usage, "%.80q is not a repo name", name).
			WithHint("write it as owner/name, such as acme/shop")
	}
	return lower, nil
}
