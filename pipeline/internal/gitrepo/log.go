package gitrepo

import (
	"context"
	"strconv"
	"strings"
)

// Logged is a commit's message, not yet scrubbed, and the paths that it changed.
type Logged struct {
	Message string
	Paths   []string
}

// Log returns the newest commits that lead to the commit with this id, merges aside.
// It reads only what the clone holds, and fails where a partial clone lacks a tree.
func (r *Repo) Log(ctx context.Context, id string, limit int) (commits []Logged, err error) {
	// No plumbing command gives messages and paths together, so each setting that shapes a log is overridden.
	out, err := r.git(ctx, "-c", "protocol.allow=never", "-c", "log.showRoot=true", "-c", "diff.relative=false",
		"log", "-z", "--format=%x00%B", "--name-only", "--no-merges", "--no-renames", "--no-show-signature", "--no-notes",
		"--no-color", "--encoding=UTF-8", "--max-count="+strconv.Itoa(limit), id, "--")
	if err != nil {
		return nil, err
	}
	// A NUL ends each field. An empty field opens a commit, its message is next, and its paths follow.
	fields := strings.Split(string(out), "\x00")
	for i := 0; i+1 < len(fields); {
		commit := Logged{Message: fields[i+1]}
		for i += 2; i < len(fields) && fields[i] != ""; i++ {
			commit.Paths = append(commit.Paths, fields[i])
		}
		if len(commit.Paths) > 0 {
			commit.Paths[0] = strings.TrimPrefix(commit.Paths[0], "\n")
		}
		commits = append(commits, commit)
	}
	return commits, nil
}
