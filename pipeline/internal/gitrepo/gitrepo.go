// Package gitrepo reads changes and files from a checkout by running git.
//
// It uses git's plumbing, which ignores the settings that shape output for
// people, and passes on object ids, never a revision as the user wrote it.
package gitrepo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"precedent/internal/fault"
)

// Repo is a git working tree. Paths are relative to its top.
type Repo struct {
	dir, prefix string
	// index names a file that stands in for the repository's own index.
	index string
}

// Change is a diff, not yet scrubbed, and the commit that it applies to.
type Change struct {
	Diff []byte
	// Base is empty when nothing came before the change.
	Base string
	// Target is set for a range. It is the commit that the change would be merged into, which may be ahead of Base.
	Target string

	// head is the changed commit. Without one, the change leads to the index, or to the files if onDisk.
	head   string
	onDisk bool
}

// Open finds the working tree that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	lines, err := (&Repo{dir: cmp.Or(dir, ".")}).line(ctx, "rev-parse", "--show-toplevel", "--show-prefix")
	if fault.Is(err, fault.GitFailed) && fault.From(err).Hint == "" {
		return nil, fault.From(err).WithHint("run this inside a git checkout that you own")
	}
	if err != nil {
		return nil, err
	}
	top, prefix, _ := strings.Cut(lines, "\n")
	return &Repo{dir: top, prefix: prefix}, nil
}

// Dir is the top of the working tree.
func (r *Repo) Dir() string { return r.dir }

// Prefix leads from the top to the folder that was opened. It is empty, or ends with a slash.
func (r *Repo) Prefix() string { return r.prefix }

// Head returns the commit that is checked out, or "" before the first one.
func (r *Repo) Head(ctx context.Context) (string, error) {
	return r.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
}

// Staged returns what the next commit would change.
func (r *Repo) Staged(ctx context.Context) (Change, error) {
	head, err := r.Head(ctx)
	if err != nil {
		return Change{}, err
	}
	return r.change(ctx, []string{"diff-index", "--cached", "--ita-invisible-in-index"}, head)
}

// Range returns what to has changed since it parted from from, as a pull
// request shows it. An empty to is HEAD.
func (r *Repo) Range(ctx context.Context, from, to string) (Change, error) {
	to = cmp.Or(to, "HEAD")
	target, err := r.resolve(ctx, from)
	if err != nil {
		return Change{}, err
	}
	head, err := r.resolve(ctx, to)
	if err != nil {
		return Change{}, err
	}
	base, err := r.line(ctx, "merge-base", target, head)
	if err != nil {
		return Change{}, err
	}
	if base == "" {
		return Change{}, fault.New(fault.GitFailed, "%q and %q have no commit in common", from, to).WithHint(hintShallow)
	}
	change, err := r.change(ctx, []string{"diff-tree", "-r"}, base, head)
	change.Target = target
	return change, err
}

const hintShallow = "in a shallow clone, run git fetch --unshallow first"

// Commit returns what one commit changed; for a merge, in its first parent.
func (r *Repo) Commit(ctx context.Context, rev string) (Change, error) {
	commit, err := r.resolve(ctx, rev)
	if err != nil {
		return Change{}, err
	}
	// The object names its parent even where a shallow clone lacks it, and
	// git would show the whole tree as new.
	object, err := r.git(ctx, "cat-file", "commit", commit)
	if err != nil {
		return Change{}, err
	}
	headers, _, _ := strings.Cut(string(object), "\n\n")
	_, parent, _ := strings.Cut(headers, "\nparent ")
	if parent, _, _ = strings.Cut(parent, "\n"); parent != "" {
		if _, err := r.resolve(ctx, parent); fault.Is(err, fault.GitFailed) {
			return Change{}, fault.New(fault.GitFailed, "the parent of %q is not in this clone", rev).WithHint(hintShallow)
		}
	}
	return r.change(ctx, []string{"diff-tree", "-r"}, parent, commit)
}

var diffFlags = []string{
	"--patch", "--unified=3", "--find-renames", "-l1000", "--no-color", "--no-ext-diff", "--no-textconv",
	"--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=none", "--indent-heuristic",
}

func (r *Repo) change(ctx context.Context, command []string, base string, head ...string) (Change, error) {
	tree := base
	if base == "" {
		var err error // the empty tree's id depends on the repository's hash function
		if tree, err = r.line(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return Change{}, err
		}
	}
	out, err := r.git(ctx, slices.Concat(command, diffFlags, []string{tree}, head, []string{"--"})...)
	return Change{Diff: out, Base: base, head: strings.Join(head, "")}, err
}

// resolve returns the id of the commit that rev names.
func (r *Repo) resolve(ctx context.Context, rev string) (id string, err error) {
	if rev != "" && rev[0] != '-' && rev[0] != '^' && !strings.ContainsRune(rev, 0) {
		// Two steps, because a suffix would become part of a search such as ":/fix".
		if id, err = r.line(ctx, "rev-parse", "--quiet", "--verify", rev); id != "" {
			id, err = r.line(ctx, "rev-parse", "--quiet", "--verify", id+"^{commit}")
		}
	}
	if id == "" && err == nil {
		err = fault.New(fault.GitFailed, "%q is not a commit in this repository", rev).
			WithHint("name a branch, a tag or a commit id, and fetch it first if it is remote")
	}
	return id, err
}

// Files lists, in order, the paths that are tracked or not ignored. A tracked
// path may be a link, a submodule, or gone from the working tree.
func (r *Repo) Files(ctx context.Context) ([]string, error) {
	out, err := r.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	paths := strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
