package pipeline

import (
	"context"
	"fmt"
	"path"
	"slices"

	"precedent/internal/fault"
	"precedent/pipeline/internal/forge"
	"precedent/store"
)

// A repo is known by the forge's id, so that its memory follows it through a
// rename or a transfer. Deliveries come in any order, so the name in one is only
// a reason to ask the forge.

// allowList returns the test of the forges' repos settings. A name goes on allowing its repo
// after a rename, but not once the repo belongs to someone else.
func (p *Pipeline) allowList(ctx context.Context) (func(store.Repo) bool, error) {
	former, err := p.store.FormerNames(ctx)
	return func(r store.Repo) bool {
		return p.cfg.Allows(r.Name) || slices.ContainsFunc(former[r.ID], func(name string) bool {
			return sameOwner(name, r.Name) && p.cfg.Allows(name)
		})
	}, err
}

func sameOwner(a, b string) bool { return path.Dir(a) == path.Dir(b) }

// addressee returns the repo under which to store an event, or false if it is not allowed.
func (p *Pipeline) addressee(ctx context.Context, e forge.Event) (store.Repo, bool, error) {
	known, found, err := p.store.RepoOnForge(ctx, e.RepoID, e.Repo, e.FormerName)
	switch allowed := p.cfg.Allows(e.Repo); {
	case err != nil || !found && !allowed:
		return known, false, err
	case !found:
		known, err = p.store.ClaimRepo(ctx, e.RepoID, e.Repo)
		return known, err == nil, err
	case allowed:
		return known, true, nil
	case !sameOwner(e.Repo, known.Name) && e.Kind != forge.RepoRenamed:
		return known, false, nil
	}
	allows, err := p.allowList(ctx)
	return known, err == nil && allows(known), err
}

// followDelivery deals with a delivery that names its repo otherwise than we do.
// If it turns out to belong elsewhere, it is queued there and ours is false.
func (p *Pipeline) followDelivery(ctx context.Context, r store.Repo, id int64, e forge.Event) (_ store.Repo, ours bool, err error) {
	client, err := p.forge(r.Name)
	if err != nil {
		return r, false, err
	}
	if r, err = p.followRename(ctx, client, r, e.RepoID, e.Repo); err != nil {
		return r, false, err
	}
	former, err := p.store.FormerNames(ctx)
	if ours = r.Name == e.Repo || slices.Contains(former[r.ID], e.Repo); ours || err != nil || !p.cfg.Allows(e.Repo) {
		return r, ours, err
	}
	other, err := p.store.ClaimRepo(ctx, e.RepoID, e.Repo)
	if err == nil {
		_, err = p.addDelivery(ctx, other, fmt.Sprintf("moved:%d", id), e)
	}
	return r, false, err
}

// followRename gives the repo with that id the name that it now has on the forge.
// Its stored name is tried first. That may lead nowhere, or to a newer repo.
func (p *Pipeline) followRename(ctx context.Context, client *forge.Client, r store.Repo, forgeID, likelyName string) (store.Repo, error) {
	for _, name := range []string{r.Name, likelyName} {
		found, err := client.Repository(ctx, name)
		if err != nil && (ctx.Err() != nil || fault.From(err).Retryable) {
			return r, err
		}
		if err != nil || found.ID != forgeID {
			continue
		}
		renamed, err := p.store.RenameRepo(ctx, r, found.ID, found.Name)
		if renamed {
			r.Name = found.Name
		} else if err == nil {
			p.log.Warn("a renamed repo keeps its old name, as something is stored under the new one", "repo", r.Name, "new_name", found.Name)
		}
		return r, err
	}
	return r, nil
}

// sweepable reports whether to sweep a repo as it is stored, and makes up for a
// rename that was missed. Sweeping under two names would review everything twice.
func (p *Pipeline) sweepable(ctx context.Context, client *forge.Client, r store.Repo) (bool, error) {
	allows, err := p.allowList(ctx)
	if err != nil || !allows(r) {
		return false, err
	}
	found, err := client.Repository(ctx, r.Name)
	if fault.Is(err, fault.ForgeNotFound) {
		return true, nil // if the whole repo is missing, the sweep says so
	} else if err != nil {
		return false, err
	}
	known, ok, err := p.store.RepoOnForge(ctx, found.ID, found.Name, "")
	switch {
	case err != nil:
		return false, err
	case found.Name != r.Name:
		_, err = p.followRename(ctx, client, r, found.ID, found.Name)
		return false, err
	case ok && known.ID == r.ID:
		return true, nil
	case ok:
		// The settings had the new name before we did, and r is an empty stand-in.
		if known, err = p.followRename(ctx, client, known, found.ID, found.Name); err != nil || known.Name == r.Name {
			return false, err
		}
	}
	_, err = p.store.ClaimRepo(ctx, found.ID, r.Name)
	return err == nil, err
}
