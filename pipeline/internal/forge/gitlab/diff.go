package gitlab

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	linediff "github.com/rogpeppe/go-internal/diff"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/forge"
)

const (
	// diffsPerPage is low because some versions answer 500 to a page of more than 30.
	diffsPerPage = 25
	// maxRebuilt bounds the files of one diff that are compared here, at two requests each.
	maxRebuilt      = 300
	maxRebuiltBytes = 1 << 20
)

// change is one file of a merge request's diff.
type change struct {
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	OldMode string `json:"a_mode"`
	NewMode string `json:"b_mode"`
	Added   bool   `json:"new_file"`
	Deleted bool   `json:"deleted_file"`
	// Patch is the hunks, or git's line about a binary file.
	Patch string `json:"diff"`
	// Collapsed and TooLarge are given from GitLab 18.4 on.
	Collapsed *bool
	TooLarge  bool `json:"too_large"`

	// lost says why a patch that GitLab held back could not be rebuilt.
	lost string
}

// heldBack reports whether GitLab may have left out the patch. An older GitLab
// gives a collapsed one just as it does a rename with no other change.
func (f change) heldBack() bool {
	return f.Patch == "" && (f.Collapsed == nil || *f.Collapsed || f.TooLarge)
}

func (c *Client) listChanges(name string, pr int) request[[]change] {
	return get[[]change](c, pullRoute(name, pr)+"/diffs", gitlab.ListOptions{PerPage: diffsPerPage})
}

// Diff puts a merge request's diff together from its list of files.
func (c *Client) Diff(ctx context.Context, name string, pr forge.PullRequest) (raw []byte, omitted []forge.Omitted, err error) {
	p, err := c.preparedPull(ctx, name, pr.Number)
	if err != nil {
		return nil, nil, err
	}
	changes, err := c.changesOf(ctx, name, p)
	if err == nil && len(changes) == 0 {
		err = c.confirmEmpty(ctx, name, p)
	}
	if err != nil {
		return nil, nil, err
	}
	var held []*change
	for i := range changes {
		if changes[i].heldBack() {
			changes[i].lost = fmt.Sprintf("GitLab collapsed its diff, and only %d such files are read whole", maxRebuilt)
			held = append(held, &changes[i])
		}
	}
	err = inParallel(ctx, min(len(held), maxRebuilt), func(ctx context.Context, i int) error { return c.rebuild(ctx, name, p.Refs, held[i]) })
	if err != nil {
		return nil, nil, err
	}
	for _, f := range changes {
		if f.lost != "" && !f.Deleted {
			omitted = append(omitted, forge.Omitted{Path: scrub.Path(f.NewPath), Reason: f.lost})
		} else {
			raw = append(raw, f.text()...)
		}
	}
	return raw, append(omitted, unlisted(p, len(changes))...), nil
}

// changesOf lists the files. Each page is of the newest diff, so a push in between would mix two.
func (c *Client) changesOf(ctx context.Context, name string, p pull) (changes []change, err error) {
	what, size := "the diff of "+pullName(name, p.IID), 0
	err = eachPage(ctx, c, what, c.listChanges(name, p.IID), func(page []change) bool {
		for _, f := range page {
			size += len(f.Patch)
		}
		changes = append(changes, page...)
		return size <= diff.MaxBytes
	})
	if err != nil {
		return nil, err
	}
	after, err := c.pull(ctx, name, p.IID)
	if err == nil && (after.Refs != p.Refs || after.Changes != p.Changes) {
		err = fault.New(fault.ForgeUnavailable, "%s changed while it was read", what).Transient()
	}
	return changes, err
}

// confirmEmpty tells a diff with no files from one that GitLab has not stored, which would pass for a clean review.
func (c *Client) confirmEmpty(ctx context.Context, name string, p pull) error {
	list := get[[]struct{ State string }](c, pullRoute(name, p.IID)+"/versions", gitlab.ListOptions{PerPage: 1})
	latest, err := call(ctx, c, "the diff of "+pullName(name, p.IID), list)
	if err != nil || len(latest) > 0 && latest[0].State == "empty" {
		return err
	}
	return p.noDiff(name)
}

// unlisted stands for the files that GitLab left out of the list, if it did.
func unlisted(p pull, listed int) []forge.Omitted {
	count, cut := p.changedFiles()
	reason := fmt.Sprintf("GitLab lists only the first %d files", listed)
	switch {
	case cut: // it does not say how many there are
		return []forge.Omitted{{Path: "(more files)", Unlisted: max(count-listed, 1), Reason: reason}}
	case count > listed:
		return []forge.Omitted{{Path: fmt.Sprintf("(%d more)", count-listed), Unlisted: count - listed, Reason: reason}}
	}
	return nil
}

// rebuild sets the file's Patch from its two versions, or else says why it is lost.
func (c *Client) rebuild(ctx context.Context, name string, at refs, f *change) (err error) {
	var before, after []byte
	ok := true
	if !f.Added {
		before, ok, err = c.File(ctx, name, at.Base, f.OldPath)
	}
	if ok && !f.Deleted {
		after, ok, err = c.File(ctx, name, at.Head, f.NewPath)
	}
	f.lost = "GitLab sends no diff for it, and it is too large to compare here"
	if !ok {
		return err
	}
	if patch := compare(before, after); len(patch) <= maxRebuiltBytes {
		f.Patch, f.lost = patch, ""
	}
	return nil
}

const binaryPatch = "Binary files "

// compare returns a patch as GitLab gives one.
func compare(before, after []byte) string {
	switch {
	case bytes.Equal(before, after):
		return ""
	case slices.ContainsFunc([][]byte{before, after}, isBinary):
		return binaryPatch
	}
	_, hunks, _ := strings.Cut(string(linediff.Diff("a", before, "b", after)), "+++ b\n")
	return hunks
}

// isBinary is git's own test.
func isBinary(content []byte) bool { return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 }

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// quoted keeps any path from being misread in a diff's header.
func quoted(path string) string { return `"` + pathEscapes.Replace(path) + `"` }

// text writes the file as git would.
func (f change) text() string {
	from, to := quoted("a/"+f.OldPath), quoted("b/"+f.NewPath)
	text := fmt.Sprintf("diff --git %s %s\n", from, to)
	switch {
	case f.Added:
		text, from = text+"new file mode "+f.NewMode+"\n", "/dev/null"
	case f.Deleted:
		text, to = text+"deleted file mode "+f.OldMode+"\n", "/dev/null"
	case f.OldPath != f.NewPath:
		text += fmt.Sprintf("rename from %s\nrename to %s\n", quoted(f.OldPath), quoted(f.NewPath))
	case f.OldMode != f.NewMode:
		text += fmt.Sprintf("old mode %s\nnew mode %s\n", f.OldMode, f.NewMode)
	}
	switch {
	case f.Patch == "":
		return text
	case strings.HasPrefix(f.Patch, binaryPatch):
		return text + fmt.Sprintf("%s%s and %s differ\n", binaryPatch, from, to)
	}
	return text + fmt.Sprintf("--- %s\n+++ %s\n%s\n", from, to, strings.TrimSuffix(f.Patch, "\n"))
}

// hunks reads the patch. One that cannot be read has none.
func (f change) hunks() []diff.Hunk {
	files, err := diff.Parse(strings.NewReader(f.text()))
	if err != nil || len(files) == 0 {
		return nil
	}
	return files[0].Hunks
}
