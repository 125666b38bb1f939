package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"precedent/internal/scrub"
)

// Show returns a regular file as it is in a commit, given by its id, and false if it is not there.
// An empty id, the Base of a first commit, has no files.
func (r *Repo) Show(ctx context.Context, commit, path string) ([]byte, bool, error) {
	if commit == "" || !filepath.IsLocal(path) {
		return nil, false, nil
	}
	return r.listed(ctx, path, "ls-tree", "-z", commit)
}

var objectID = regexp.MustCompile(`\b[0-9a-f]{40,64}\b`)

// listed reads a regular file from a list whose entries are a mode, an id and more, then a tab and the name.
func (r *Repo) listed(ctx context.Context, path string, list ...string) ([]byte, bool, error) {
	entry, err := r.git(ctx, append(list, "--", ":(literal)"+path)...)
	if err != nil {
		return nil, false, err
	}
	about, name, _ := strings.Cut(string(entry), "\t")
	if name != path+"\x00" || !strings.HasPrefix(about, "100") {
		return nil, false, nil
	}
	content, err := r.git(ctx, "cat-file", "blob", objectID.FindString(about))
	return content, err == nil, err
}

// Follow is Show, but goes through links as long as they stay in the commit.
func (r *Repo) Follow(ctx context.Context, commit, path string) ([]byte, bool, error) {
	if commit == "" {
		return nil, false, nil
	}
	out, err := r.feed(ctx, strings.NewReader(commit+":"+path+"\n"), "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	content, found := bytes.CutPrefix(out, []byte("blob\n"))
	if !found {
		return nil, false, err
	}
	return bytes.TrimSuffix(content, []byte("\n")), true, nil
}

// After returns a regular file as a change leaves it.
func (r *Repo) After(ctx context.Context, change Change, path string) ([]byte, bool, error) {
	switch {
	case !filepath.IsLocal(path):
		return nil, false, nil
	case change.head != "":
		return r.Show(ctx, change.head, path)
	case !change.onDisk:
		return r.listed(ctx, path, "ls-files", "-z", "--stage")
	}
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, false, nil
	}
	file, err := root.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxOutput))
	return content, err == nil, err
}

// trailer matches a line that only credits someone, and so holds a name and an address.
var trailer = regexp.MustCompile(`(?mi)^(?:[a-z-]+-by|cc|change-id): .*\n?`)

// Messages returns the messages of a change's last 100 commits, oldest first.
func (r *Repo) Messages(ctx context.Context, change Change) (messages []scrub.Text, err error) {
	const maxBytes = 8 << 10
	if change.head == "" {
		return nil, nil
	}
	args := []string{"rev-list", "--topo-order", "--max-count=100", "--encoding=UTF-8", "--format=%x00%B%x00", change.head}
	if change.Base != "" {
		args = append(args, "^"+change.Base)
	}
	if change.Target != "" {
		args = append(args, "--no-merges") // In a branch, a merge only catches up.
	}
	out, err := r.git(ctx, append(args, "--")...)
	// Every other field is the line that git puts before a message.
	for fields := range slices.Chunk(strings.Split(string(out), "\x00"), 2) {
		if len(fields) < 2 {
			break
		}
		if message := scrub.Clean(trailer.ReplaceAllString(fields[1], "")).TrimSpace(); !message.IsZero() {
			messages = append(messages, scrub.Shorten(message, maxBytes))
		}
	}
	slices.Reverse(messages)
	return messages, err
}
