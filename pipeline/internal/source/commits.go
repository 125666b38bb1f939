package source

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"precedent/internal/scrub"
	"precedent/pipeline/internal/codeindex"
	"precedent/pipeline/internal/gitrepo"
)

const (
	maxCommits      = 2000
	maxMessageBytes = 1000
	// A commit that changes more files than this says little about any one of them.
	maxCommitFiles = 12
	logTimeout     = 10 * time.Second
)

// signature matches a line such as Signed-off-by, which names a person and not the change.
var signature = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^[a-z-]+-by:.*$`) })

// Commits returns what the newest commits of a checkout say about the files below
// its indexed folder. It leaves out a commit that changed a never-send file.
func Commits(ctx context.Context, origin codeindex.Origin, rules Rules) (commits []codeindex.Commit, err error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	repo, err := gitrepo.Open(ctx, origin.Root)
	if err != nil {
		return nil, err
	}
	log, err := repo.Log(ctx, origin.Commit, maxCommits)
	if err != nil {
		return nil, err
	}
	for _, logged := range log {
		if len(logged.Paths) > maxCommitFiles {
			continue
		}
		var paths []string
		for _, path := range logged.Paths {
			if below, ok := strings.CutPrefix(path, repo.Prefix()); ok {
				paths = append(paths, below)
			}
		}
		if len(paths) == 0 || slices.ContainsFunc(slices.Concat(logged.Paths, paths), rules.Privacy.Withholds) {
			continue
		}
		// It is scrubbed whole, as a cut could leave part of a secret that no longer looks like one.
		message := scrub.Clean(signature().ReplaceAllString(logged.Message, ""))
		commits = append(commits, codeindex.Commit{Message: message.Truncate(maxMessageBytes), Paths: paths})
	}
	return commits, nil
}
