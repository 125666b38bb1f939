package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Working returns all that is not yet committed: staged, unstaged, and untracked
// but not ignored. Git shows a link as its target's name, and follows none.
//
// Git compares only the files that an index lists. So the untracked ones are
// added to a copy of the index, and nothing is written to the repository.
func (r *Repo) Working(ctx context.Context) (Change, error) {
	head, err := r.Head(ctx)
	if err != nil {
		return Change{}, err
	}
	dir, err := os.MkdirTemp("", "precedent-index-")
	if err != nil {
		return Change{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	scratch := &Repo{dir: r.dir}
	if scratch.index, err = filepath.Abs(filepath.Join(dir, "index")); err != nil {
		return Change{}, err
	}
	if err := r.copyIndex(ctx, scratch.index); err != nil {
		return Change{}, err
	}
	if err := scratch.listUntracked(ctx); err != nil {
		return Change{}, err
	}
	change, err := scratch.change(ctx, []string{"diff-index"}, head)
	change.onDisk = true
	return change, err
}

func (r *Repo) copyIndex(ctx context.Context, to string) error {
	from, err := r.line(ctx, "rev-parse", "--git-path", "index")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(from) {
		from = filepath.Join(r.dir, from)
	}
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // nothing has been staged yet
	}
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return err
	}
	// Git rereads a file that is as new as the index. With a later time it would miss such an edit.
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// listUntracked enters each untracked file as empty and out of date, which makes git read it from the disk.
func (r *Repo) listUntracked(ctx context.Context) error {
	untracked, err := r.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	empty, err := r.line(ctx, "hash-object", "--stdin")
	if err != nil {
		return err
	}
	var entries bytes.Buffer
	for path := range strings.SplitSeq(string(untracked), "\x00") {
		// A name that ends with a slash is another repository.
		if path != "" && !strings.HasSuffix(path, "/") {
			fmt.Fprintf(&entries, "100644 %s\t%s\x00", empty, path)
		}
	}
	_, err = r.feed(ctx, &entries, "update-index", "-z", "--index-info")
	return err
}

// Dirty reports whether anything is uncommitted.
func (r *Repo) Dirty(ctx context.Context) (bool, error) {
	out, err := r.git(ctx, "status", "--porcelain", "--untracked-files=normal", "--no-renames")
	return len(out) > 0, err
}
