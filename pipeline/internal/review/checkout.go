package review

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"precedent/internal/config"
	"precedent/internal/fault"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/diff"
	"precedent/pipeline/internal/gitrepo"
	"precedent/pipeline/internal/team"
)

// GitChange has the fields of pipeline.GitChange.
type GitChange struct {
	Dir, Commit, From, To string
	Working               bool
}

// ReadCheckout takes a change from a checkout, and all that the review will need
// of it, as the worker may be on another machine. Call it after ReadLint.
func (o *Order) ReadCheckout(ctx context.Context, what GitChange, privacy config.Privacy) error {
	checkout, err := gitrepo.Open(ctx, what.Dir)
	if err != nil {
		return err
	}
	var change gitrepo.Change
	switch {
	case what.Commit != "":
		change, err = checkout.Commit(ctx, what.Commit)
	case what.From != "":
		change, err = checkout.Range(ctx, what.From, what.To)
	case what.Working:
		change, err = checkout.Working(ctx)
	default:
		change, err = checkout.Staged(ctx)
	}
	if err != nil {
		return err
	}
	if len(change.Diff) == 0 && !what.Working && what.Commit == "" {
		dirty, err := checkout.Dirty(ctx)
		if err != nil {
			return err
		}
		if dirty {
			o.notice(scrub.Const("Uncommitted edits were left out. `--working` reviews them."))
		}
	}

	before := cmp.Or(change.Target, change.Base)
	base := func(path string) ([]byte, bool, error) {
		// A link to the settings must not cost their never_send. A link to a guideline could lead to a never-send file.
		if path == team.File {
			return checkout.Follow(ctx, before, path)
		}
		return checkout.Show(ctx, before, path)
	}
	changed := func(path string) ([]byte, bool, error) { return checkout.After(ctx, change, path) }
	if err := o.ReadChange(bytes.NewReader(change.Diff), base, changed, privacy); err != nil {
		return err
	}
	if err := o.ReadGuidelines(base, privacy); err != nil {
		return err
	}
	o.readEnclosing(changed, privacy)
	o.Commits, err = checkout.Messages(ctx, change)
	return err
}

// ReadDiffIn is ReadDiff in a folder, if dir is not empty. A diff has no revision of its own. But one
// that is reviewed in a checkout is most likely of that, so the never_send of its HEAD holds.
func (o *Order) ReadDiffIn(ctx context.Context, dir string, raw io.Reader, privacy config.Privacy) error {
	if dir == "" {
		return o.ReadDiff(raw, privacy)
	}
	checkout, err := gitrepo.Open(ctx, dir)
	if fault.Is(err, fault.GitFailed) {
		return o.ReadDiff(raw, privacy)
	}
	if err != nil {
		return err
	}
	head, err := checkout.Head(ctx)
	if err != nil {
		return err
	}
	if err := o.readTeam(func(path string) ([]byte, bool, error) { return checkout.Follow(ctx, head, path) }); err != nil {
		return err
	}
	o.Team = team.Settings{NeverSend: o.Team.NeverSend, SendNothing: o.Team.SendNothing}
	return o.ReadDiff(raw, privacy)
}

// FindLint looks for a linter's files in the checkout at dir, if there is one. Without it the
// review matches them with the changed files alone. own says that the change was read from that checkout.
func (o *Order) FindLint(ctx context.Context, dir string, own, pull bool) {
	if len(o.Lint) == 0 {
		return
	}
	checkout, err := gitrepo.Open(ctx, dir)
	if err != nil {
		return
	}
	files, err := checkout.Files(ctx)
	// A diff from elsewhere, or one whose paths start in a subfolder, has nothing to do with the checkout's names.
	related := pull || slices.ContainsFunc(o.Files, func(file diff.File) bool {
		_, found := slices.BinarySearch(files, file.Path)
		return found || own
	})
	if err == nil && related {
		o.LocateLint(Checkout{Top: checkout.Dir(), Prefix: checkout.Prefix(), Files: files}, own)
	}
}
